#include "cli/import/har/correlation/supplies.h"

#include "cli/import/har/correlation/dictionary.h"
#include "cli/import/har/correlation/words.h"

#define ALPHANUMERIC G_CSET_a_2_z G_CSET_A_2_Z G_CSET_DIGITS
#define MAX_SPENT_BYTES ((size_t)1 << 30)

enum { MAX_ID_LENGTH = 64, MIN_CREDENTIAL_LENGTH = 4, UNMISTAKABLE_LENGTH = 16 };

typedef struct {
    const char *name, *lua;
    source_t source;
    const char *variable; /* NULL until it is first taken */
    const char *cookie;   /* the value as it was set, if it is a cookie's */
} supply_t;

struct supplies {
    scenario_builder_t *builder;
    lua_writer_t *writer;
    GHashTable *expected; /* the runs of letters and digits in requests */
    GHashTable *supplies; /* one of the keys below -> supply_t */
    GHashTable *own;      /* keys of what the browser sent by itself */
    GHashTable *cookies;  /* name -> its latest value */
    GPtrArray *all;
    dictionary_t *tokens;
    size_t spent_bytes, take_count;
};

/* The caller frees these keys. */
static char *token_key(const char *value)
{
    return g_strconcat("token\n", value, NULL);
}

static char *cookie_key(const char *value)
{
    return g_strconcat("cookie\n", value, NULL);
}

static char *field_key(const char *name, const char *value)
{
    return g_strconcat("field\n", name, "\n", value, NULL);
}

static char *id_key(const char *name, const char *value)
{
    g_autofree char *subject = words_subject(name);
    return g_strconcat("id\n", subject, "\n", value, NULL);
}

supplies_t *supplies_new(scenario_builder_t *builder)
{
    supplies_t *self = g_new0(supplies_t, 1);
    self->builder = builder;
    self->writer = builder->writer;
    self->expected = g_hash_table_new_full(g_str_hash, g_str_equal, g_free, NULL);
    self->supplies = g_hash_table_new_full(g_str_hash, g_str_equal, g_free, NULL);
    self->own = g_hash_table_new_full(g_str_hash, g_str_equal, g_free, NULL);
    self->cookies = g_hash_table_new(g_str_hash, g_str_equal);
    self->all = g_ptr_array_new_with_free_func(g_free);
    self->tokens = dictionary_new();
    return self;
}

void supplies_destroy(supplies_t **self)
{
    g_hash_table_unref((*self)->expected);
    g_hash_table_unref((*self)->supplies);
    g_hash_table_unref((*self)->own);
    g_hash_table_unref((*self)->cookies);
    g_ptr_array_unref((*self)->all);
    dictionary_destroy(&(*self)->tokens);
    g_clear_pointer(self, g_free);
}

/* Takes the next run of letters and digits off the text; NULL at its end. */
static char *next_run(const char **text)
{
    const char *start = *text;
    while (*start && !g_ascii_isalnum(*start))
        start++;
    for (*text = start; g_ascii_isalnum(**text);)
        ++*text;
    return *start ? g_strndup(start, (size_t)(*text - start)) : NULL;
}

void supplies_expect(supplies_t *self, const char *text)
{
    for (char *run; (run = next_run(&text));) {
        const char *start = text - strlen(run);
        if (strlen(run) > 2 && g_ascii_isxdigit(start[0]) && g_ascii_isxdigit(start[1]))
            g_hash_table_add(self->expected, g_strdup(run + 2)); /* it may follow a % */
        g_hash_table_add(self->expected, run);
    }
}

static bool is_expected(const supplies_t *self, const char *value)
{
    g_autofree char *run = next_run(&value);
    return run && g_hash_table_contains(self->expected, run);
}

static bool is_token(const char *name, const char *value)
{
    return words_look_generated(value) ||
           (strlen(value) >= MIN_CREDENTIAL_LENGTH && words_are_credential(name, value));
}

static void add_id_keys(const supplies_t *self, const offer_t *offer, GPtrArray *keys)
{
    g_autofree char *subject = words_subject(offer->name);
    const char *names[] = {*subject ? offer->name : offer->owners[0],
                           *subject ? NULL : offer->owners[1],
                           offer->is_one_of_many || (*subject && !offer->is_id) ? NULL : "id"};
    bool is_version = words_name_a_version(offer->name);
    guint before = keys->len;
    for (size_t i = 0; i < G_N_ELEMENTS(names); i++) {
        g_autofree char *key = names[i] ? id_key(names[i], offer->value) : NULL;
        if (key && !is_version && g_hash_table_contains(self->own, key)) {
            g_ptr_array_set_size(keys, (int)before);
            return;
        }
        if (key && (is_version || !g_hash_table_contains(self->supplies, key)))
            g_ptr_array_add(keys, g_steal_pointer(&key));
    }
}

/* The first reply to have a token or an id is its origin. A field or a version is the latest. */
static GPtrArray *keys_of(const supplies_t *self, const offer_t *offer)
{
    GPtrArray *keys = g_ptr_array_new_with_free_func(g_free);
    if (!is_expected(self, offer->value))
        return keys;
    if (offer->is_field)
        g_ptr_array_add(keys, field_key(offer->name, offer->value));
    g_autofree char *token = token_key(offer->value);
    if (is_token(offer->name, offer->value)) {
        if (!g_hash_table_contains(self->own, token) &&
            !g_hash_table_contains(self->supplies, token))
            g_ptr_array_add(keys, g_steal_pointer(&token));
    } else if ((offer->is_id || words_name_an_id(offer->name)) &&
               strlen(offer->value) <= MAX_ID_LENGTH) {
        add_id_keys(self, offer, keys);
    }
    return keys;
}

bool supplies_want(const supplies_t *self, const offer_t *offer)
{
    g_autoptr(GPtrArray) keys = keys_of(self, offer);
    return keys->len > 0 && !writer_overflowed(self->writer);
}

static supply_t *new_supply(supplies_t *self, supply_t supply)
{
    g_ptr_array_add(self->all, g_memdup2(&supply, sizeof supply));
    return self->all->pdata[self->all->len - 1];
}

/* Such as "csrf_token", or "orders_id" for a bare id. */
static const char *choose_name(supplies_t *self, const offer_t *offer)
{
    g_autofree char *subject = words_subject(offer->name);
    const char *owner = *subject ? NULL : offer->owners[0] ? offer->owners[0] : offer->owners[1];
    g_autofree char *whole =
        g_strconcat(owner ? owner : "", " ", offer->name,
                    offer->is_id && !words_name_an_id(offer->name) ? " id" : "", NULL);
    g_autofree char *words = words_of(whole);
    return *words ? writer_keep(self->writer, g_ascii_strdown(words, -1)) : "value";
}

void supplies_add(supplies_t *self, const offer_t *offer, source_t source, const char *lua)
{
    g_autoptr(GPtrArray) keys = keys_of(self, offer);
    supply_t *supply =
        new_supply(self, (supply_t){choose_name(self, offer), lua, source, NULL, NULL});
    for (guint i = 0; i < keys->len; i++)
        g_hash_table_insert(self->supplies, g_strdup(keys->pdata[i]), supply);
    if (words_look_generated(offer->value))
        dictionary_add(self->tokens, "", offer->value);
}

static void add_cookie_spelling(supplies_t *self, supply_t cookie, const char *spelling)
{
    g_hash_table_insert(self->supplies, cookie_key(spelling), new_supply(self, cookie));
    if (words_look_generated(spelling))
        dictionary_add(self->tokens, "", spelling);
}

void supplies_add_cookie(supplies_t *self, const char *name, const char *value)
{
    lua_writer_t *writer = self->writer;
    g_hash_table_insert(self->cookies, (char *)name, (char *)value);
    g_autofree char *own = token_key(value);
    if (!is_token(name, value) || g_hash_table_contains(self->own, own))
        return;
    supply_t cookie = {
        .name = name,
        .cookie = value,
        .variable = writer_format(writer, "from_cookie(u, %s)", writer_string(writer, name))};
    add_cookie_spelling(self, cookie, value);
    g_autofree char *plain = strchr(value, '+') ? NULL : g_uri_unescape_string(value, NULL);
    cookie.variable = writer_format(writer, "throng.url_decode(%s)", cookie.variable);
    if (plain && !g_str_equal(plain, value))
        add_cookie_spelling(self, cookie, plain);
}

static supply_t *find(const supplies_t *self, char *key)
{
    supply_t *supply = g_hash_table_lookup(self->supplies, key);
    g_free(key);
    return supply;
}

void supplies_add_alias(supplies_t *self, const char *name, const char *known_name,
                        const char *value)
{
    supply_t *supply = find(self, id_key(known_name, value));
    if (supply)
        g_hash_table_insert(self->supplies, field_key(name, value), supply);
}

bool supplies_spend(supplies_t *self, size_t bytes)
{
    self->spent_bytes += bytes;
    if (self->spent_bytes > MAX_SPENT_BYTES)
        builder_gap(self->builder, "the pages hold too many values to look for, so later ones are "
                                   "sent as they were recorded; import the visit in parts");
    return self->spent_bytes <= MAX_SPENT_BYTES;
}

bool supplies_was_typed(const supplies_t *self, const char *text)
{
    g_autofree char *key = field_key("", text);
    return g_hash_table_contains(self->own, key);
}

static const char *take(supplies_t *self, supply_t *supply)
{
    if (!supply)
        return NULL;
    self->take_count++;
    if (!supply->variable) {
        supply->variable = writer_field(self->writer, "taken",
                                        writer_unique(self->writer, "taken", supply->name, "_"));
        writer_add(self->writer, supply->source.statements, "%s = %s\n", supply->variable,
                   supply->lua);
    }
    return supply->variable;
}

/* A cookie is read as the request is made, since the server may have renewed it. */
const char *supplies_take_token(supplies_t *self, const char *value)
{
    supply_t *cookie = find(self, cookie_key(value)), *token = find(self, token_key(value));
    bool is_current =
        cookie && g_strcmp0(g_hash_table_lookup(self->cookies, cookie->name), cookie->cookie) == 0;
    return take(self, is_current ? cookie : token);
}

static const char *take_named(supplies_t *self, const char *name, const char *value,
                              bool is_segment)
{
    const char *lua = words_look_generated(value) ? supplies_take_token(self, value) : NULL;
    g_autofree char *subject = words_subject(name), *key = id_key(name, value);
    if (!lua && (*subject || words_name_an_id(name)))
        lua = take(self, g_hash_table_lookup(self->supplies, key));
    /* A single digit is too often something else. */
    if (!lua && is_segment && strlen(value) > 1 && !words_look_fixed(value) &&
        !g_hash_table_contains(self->own, key))
        lua = take(self, find(self, id_key("id", value)));
    if (!lua) {
        g_hash_table_add(self->own, g_steal_pointer(&key));
        g_hash_table_add(self->own, token_key(value));
    }
    return lua;
}

const char *supplies_take_field(supplies_t *self, const char *name, const char *value)
{
    const char *lua = take(self, find(self, field_key(name, value)));
    if (!lua && words_are_credential(name, value))
        lua = supplies_take_token(self, value);
    if (!lua && !(lua = take_named(self, name, value, false)) && !words_are_credential(name, value))
        g_hash_table_add(self->own, field_key("", value));
    return lua;
}

const char *supplies_take_segment(supplies_t *self, const char *before, const char *value)
{
    return take_named(self, before, value, true);
}

const char *supplies_take_within(supplies_t *self, view_t text, size_t at, size_t *length)
{
    const dictionary_entry_t *entry =
        dictionary_find(self->tokens, (view_t){text.data + at, text.length - at});
    bool starts_word = at == 0 || !g_ascii_isalnum(text.data[at - 1]);
    const char *lua = NULL;
    if (entry && (entry->length >= UNMISTAKABLE_LENGTH ||
                  (starts_word && !g_ascii_isalnum(text.data[at + entry->length]))))
        lua = supplies_take_token(self, entry->value);
    if (lua) {
        *length = entry->length;
        return entry->is_encoded ? writer_format(self->writer, "throng.url_encode(%s)", lua) : lua;
    }
    if (starts_word && (at == 0 || !strchr("-_.", text.data[at - 1]))) {
        g_autofree char *word =
            g_strndup(text.data + at, strspn(text.data + at, ALPHANUMERIC "-_."));
        if (words_look_generated(word))
            g_hash_table_add(self->own, token_key(word));
    }
    return NULL;
}

size_t supplies_take_count(const supplies_t *self)
{
    return self->take_count;
}
