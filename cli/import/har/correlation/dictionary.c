#include "cli/import/har/correlation/dictionary.h"

#include <glib.h>

struct dictionary {
    GStringChunk *texts;
    GHashTable *entries; /* spelling -> dictionary_entry_t */
    GHashTable *lengths; /* the first bytes of spellings -> GArray of their lengths, falling */
};

dictionary_t *dictionary_new(void)
{
    dictionary_t *self = g_new0(dictionary_t, 1);
    self->texts = g_string_chunk_new(4096);
    self->entries = g_hash_table_new_full(g_str_hash, g_str_equal, NULL, g_free);
    self->lengths =
        g_hash_table_new_full(g_str_hash, g_str_equal, g_free, (GDestroyNotify)g_array_unref);
    return self;
}

void dictionary_destroy(dictionary_t **self)
{
    g_string_chunk_free((*self)->texts);
    g_hash_table_unref((*self)->entries);
    g_hash_table_unref((*self)->lengths);
    g_clear_pointer(self, g_free);
}

static int compare_falling(const void *a, const void *b)
{
    return (*(const size_t *)a < *(const size_t *)b) - (*(const size_t *)a > *(const size_t *)b);
}

static void add_spelling(dictionary_t *self, const char *name, const char *value,
                         const char *spelling)
{
    if (g_hash_table_contains(self->entries, spelling))
        return;
    dictionary_entry_t entry = {g_string_chunk_insert(self->texts, name),
                                g_string_chunk_insert(self->texts, value), strlen(spelling),
                                spelling != value};
    g_hash_table_insert(self->entries, g_string_chunk_insert(self->texts, spelling),
                        g_memdup2(&entry, sizeof entry));

    g_autofree char *start = g_strndup(spelling, DICTIONARY_MIN_LENGTH);
    GArray *lengths = g_hash_table_lookup(self->lengths, start);
    if (!lengths) {
        lengths = g_array_new(FALSE, FALSE, sizeof(size_t));
        g_hash_table_insert(self->lengths, g_steal_pointer(&start), lengths);
    }
    if (!g_array_binary_search(lengths, &entry.length, compare_falling, NULL))
        g_array_sort(g_array_append_val(lengths, entry.length), compare_falling);
}

void dictionary_add(dictionary_t *self, const char *name, const char *value)
{
    if (strlen(value) < DICTIONARY_MIN_LENGTH)
        return;
    g_autofree char *encoded = g_uri_escape_string(value, NULL, FALSE);
    add_spelling(self, name, value, value);
    add_spelling(self, name, value, encoded);
}

const dictionary_entry_t *dictionary_find(const dictionary_t *self, view_t text)
{
    char start[DICTIONARY_MIN_LENGTH + 1] = {0};
    memcpy(start, text.data, MIN(text.length, DICTIONARY_MIN_LENGTH));
    const GArray *lengths = g_hash_table_lookup(self->lengths, start);
    for (guint i = 0; lengths && i < lengths->len; i++) {
        size_t length = g_array_index(lengths, size_t, i);
        g_autofree char *spelling = length <= text.length ? g_strndup(text.data, length) : NULL;
        const dictionary_entry_t *entry =
            spelling ? g_hash_table_lookup(self->entries, spelling) : NULL;
        if (entry)
            return entry;
    }
    return NULL;
}
