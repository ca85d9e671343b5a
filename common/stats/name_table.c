#include "common/stats/name_table.h"

#include "common/stats/label.h"

struct name_table {
    const name_table_type_t *type;
    size_t limit;
    void *last; /* found, which is often asked for again */
    GHashTable *index;
    GPtrArray *entries;
    name_table_spares_t spares;
    size_t named, spared;
    void *other, *excess;
};

static uint64_t mix(uint64_t hash, uint64_t word)
{
    hash = (hash ^ word) * UINT64_C(0x9e3779b97f4a7c15);
    return hash ^ (hash >> 32);
}

static uint64_t mix_text(uint64_t hash, view_t text)
{
    size_t at = 0;
    uint64_t word;
    for (; at + sizeof word <= text.length; at += sizeof word) {
        memcpy(&word, text.data + at, sizeof word);
        hash = mix(hash, word);
    }
    for (word = 0; at < text.length; at++)
        word = word << 8 | (uint8_t)text.data[at];
    return mix(hash, word);
}

static guint hash_key(const void *pointer)
{
    const name_table_key_t *key = pointer;
    uint64_t hash = key->number;
    for (size_t i = 0; i < NAME_TABLE_TEXTS; i++)
        hash = mix_text(hash, key->texts[i]);
    return (guint)hash;
}

static gboolean keys_equal(const void *first, const void *second)
{
    const name_table_key_t *a = first, *b = second;
    for (size_t i = 0; i < NAME_TABLE_TEXTS; i++)
        if (!view_equal(a->texts[i], b->texts[i]))
            return FALSE;
    return a->number == b->number;
}

static name_table_key_t key_copy(const name_table_key_t *key)
{
    name_table_key_t copy = {.number = key->number};
    for (size_t i = 0; i < NAME_TABLE_TEXTS; i++)
        copy.texts[i] =
            (view_t){g_strndup(key->texts[i].data ? key->texts[i].data : "", key->texts[i].length),
                     key->texts[i].length};
    return copy;
}

static void key_clear(name_table_key_t *key)
{
    for (size_t i = 0; i < NAME_TABLE_TEXTS; i++)
        g_free((char *)key->texts[i].data);
}

name_table_t *name_table_new(const name_table_type_t *type, size_t limit)
{
    name_table_t *self = g_new(name_table_t, 1);
    *self = (name_table_t){.type = type,
                           .limit = limit,
                           .index = g_hash_table_new(hash_key, keys_equal),
                           .entries = g_ptr_array_new_with_free_func(g_free)};
    return self;
}

void name_table_destroy(name_table_t **self_pointer)
{
    name_table_t *self = g_steal_pointer(self_pointer);
    if (!self)
        return;
    for (size_t i = 0; i < self->entries->len; i++) {
        if (self->type->clear)
            self->type->clear(name_table_at(self, i));
        key_clear(name_table_at(self, i));
    }
    g_hash_table_unref(self->index);
    g_ptr_array_unref(self->entries);
    g_free(self);
}

static void *insert(name_table_t *self, const name_table_key_t *key)
{
    name_table_key_t *entry = g_malloc0(self->type->entry_size);
    *entry = key_copy(key);
    g_hash_table_add(self->index, entry);
    g_ptr_array_add(self->entries, entry);
    return entry;
}

void name_table_spare(name_table_t *self, name_table_spares_t spares)
{
    self->spares = spares;
}

static void *share(name_table_t *self, void **entry, const name_table_key_t *key)
{
    if (!*entry)
        *entry = insert(self, key);
    return *entry;
}

static void *admit(name_table_t *self, const name_table_key_t *key)
{
    static const name_table_key_t excess = {0, {NAME_TABLE_TEXT(NAME_TABLE_EXCESS)}};
    const name_table_spares_t *spares = &self->spares;
    if (keys_equal(key, &self->type->other))
        return share(self, &self->other, key);
    if (spares->test && keys_equal(key, &excess))
        return share(self, &self->excess, key);
    bool spared = spares->test && spares->test(spares->context, spares->kind, key);
    size_t *count = spared ? &self->spared : &self->named;
    if (*count >= MAX(self->limit, spared ? NAME_TABLE_MAX_SPARED : 0))
        return spared ? share(self, &self->excess, &excess)
                      : share(self, &self->other, &self->type->other);
    ++*count;
    return insert(self, key);
}

void *name_table_get(name_table_t *self, const name_table_key_t *key)
{
    if (self->last && keys_equal(key, self->last))
        return self->last;
    void *entry = self->last = g_hash_table_lookup(self->index, key);
    if (G_LIKELY(entry))
        return entry;
    name_table_key_t labels = *key;
    char *made[NAME_TABLE_TEXTS];
    for (size_t i = 0; i < NAME_TABLE_TEXTS; i++)
        if ((made[i] = label_if_different(key->texts[i])))
            labels.texts[i] = view_of(made[i]);
    if (memcmp(&labels, key, sizeof labels) != 0)
        entry = g_hash_table_lookup(self->index, &labels);
    if (!entry)
        entry = admit(self, &labels);
    for (size_t i = 0; i < NAME_TABLE_TEXTS; i++)
        g_free(made[i]);
    return entry;
}

void *name_table_find(const name_table_t *self, const name_table_key_t *key)
{
    return g_hash_table_lookup(self->index, key);
}

size_t name_table_count(const name_table_t *self)
{
    return self->entries->len;
}

void *name_table_at(const name_table_t *self, size_t index)
{
    return self->entries->pdata[index];
}

GPtrArray *name_table_sorted(const name_table_t *self, GCompareFunc compare)
{
    GPtrArray *sorted = g_ptr_array_sized_new(self->entries->len);
    g_ptr_array_extend(sorted, self->entries, NULL, NULL);
    g_ptr_array_sort(sorted, compare);
    return sorted;
}

int name_table_compare_texts(const void *first, const void *second)
{
    const name_table_key_t *a = *(const name_table_key_t *const *)first;
    const name_table_key_t *b = *(const name_table_key_t *const *)second;
    int order = g_str_equal(a->texts[0].data, NAME_TABLE_OTHER) -
                g_str_equal(b->texts[0].data, NAME_TABLE_OTHER);
    for (size_t i = 0; i < NAME_TABLE_TEXTS && order == 0; i++)
        order = strcmp(a->texts[i].data, b->texts[i].data);
    return order;
}

bool name_table_overflowed(const name_table_t *self)
{
    return self->other != NULL;
}

bool name_table_has_excess(const name_table_t *self)
{
    return self->excess != NULL;
}
