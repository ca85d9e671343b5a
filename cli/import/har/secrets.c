#include "cli/import/har/secrets.h"

#include "cli/import/har/correlation/dictionary.h"
#include "cli/import/har/correlation/words.h"

enum { LONG_VALUE = 16 };

#define WORD_CHARACTERS G_CSET_a_2_z G_CSET_A_2_Z G_CSET_DIGITS "_-."

typedef enum { AS_IT_IS, URL_ENCODED, JSON_STRING } spelling_t;

struct secrets {
    dictionary_t *known;
    supplies_t *supplies;
    GHashTable *look_ups; /* value -> Lua */
    GRegex *assignment;
    lua_writer_t *writer;
    GPtrArray *variables;
    size_t use_count;
};

/* What follows a name when a value is given to it. The groups are the ways to spell that value. */
enum { IN_JSON = 1, IN_URL, IN_TEXT };
static const char assignment_pattern[] =
    "\\G(?:\"\\s*+:\\s*+(\"(?:[^\"\\\\]++|\\\\.)++\")"
    "|(?:\\]|%5D)?=([^&\\s;#\"'<>\\\\]++)"
    "|(?|\"\r\n\r\n([^\r]++)"                            /* multipart */
    "|\\\\?[\"']?\\s*+[:=]\\s*+\\\\?[\"']([^\"'\\\\]++)" /* scripts, attributes, nested JSON */
    "|\\\\?\"\\s*+:\\s*+(\\d++)"                         /* a number in JSON */
    "|(?:\\s[^<>]{0,200}+)?>(?:<!\\[CDATA\\[)?([^<\\s][^<\\]]*+)" /* XML */
    "|%3[Dd]((?:(?!%26)[^&\\s\"'])++)))";                         /* a URL inside a URL */

secrets_t *secrets_new(void)
{
    secrets_t *self = g_new0(secrets_t, 1);
    self->known = dictionary_new();
    self->look_ups = g_hash_table_new_full(g_str_hash, g_str_equal, g_free, NULL);
    self->assignment = g_regex_new(assignment_pattern, G_REGEX_RAW, 0, NULL);
    return self;
}

void secrets_destroy(secrets_t **self)
{
    dictionary_destroy(&(*self)->known);
    g_hash_table_unref((*self)->look_ups);
    g_regex_unref((*self)->assignment);
    g_clear_pointer(self, g_free);
}

void secrets_begin(secrets_t *self, lua_writer_t *writer, supplies_t *supplies)
{
    self->supplies = supplies;
    self->writer = writer;
    self->variables = writer_list(writer);
    g_hash_table_remove_all(self->look_ups);
}

const GPtrArray *secrets_variables(const secrets_t *self)
{
    return self->variables;
}

size_t secrets_use_count(const secrets_t *self)
{
    return self->use_count + (self->supplies ? supplies_take_count(self->supplies) : 0);
}

void secrets_learn(secrets_t *self, const char *name, const char *value)
{
    size_t length = strlen(value);
    bool is_word = !value[strspn(value, G_CSET_a_2_z "/.")] && length < LONG_VALUE;
    if (!is_word && *value != '/' && !strstr(value, "://"))
        dictionary_add(self->known, name, value);
}

bool secrets_are_within(const secrets_t *self, const char *text)
{
    view_t rest = view_of(text);
    while (rest.length > 0 && !dictionary_find(self->known, rest))
        rest = (view_t){rest.data + 1, rest.length - 1};
    return rest.length > 0;
}

const char *secrets_look_up(secrets_t *self, const char *name, const char *value)
{
    self->use_count++;
    const char *lua = self->supplies ? supplies_take_token(self->supplies, value) : NULL;
    if (lua || (lua = g_hash_table_lookup(self->look_ups, value)))
        return lua;
    secrets_learn(self, name, value);
    g_autofree char *words = words_of(name);
    const char *variable = writer_unique(self->writer, "env", *words ? words : "SECRET", "_");
    writer_push(self->variables, writer_string(self->writer, variable));
    lua = writer_field(self->writer, "throng.env", variable);
    g_hash_table_insert(self->look_ups, g_strdup(value), (char *)lua);
    return lua;
}

const char *secrets_field(secrets_t *self, const char *name, const char *value)
{
    return words_are_credential(name, value) ? secrets_look_up(self, name, value)
                                             : secrets_text(self, value);
}

/* A credential within a text. */
typedef struct {
    size_t start, end;
    const char *lua; /* NULL: none was found */
} find_t;

static const char *spelt_look_up(secrets_t *self, const char *name, const char *value,
                                 spelling_t spelling)
{
    const char *lua = secrets_look_up(self, name, value);
    if (spelling == AS_IT_IS)
        return lua;
    return writer_format(self->writer, "throng.%s(%s)",
                         spelling == URL_ENCODED ? "url_encode" : "json.encode", lua);
}

static find_t find_known(secrets_t *self, view_t text, size_t at)
{
    size_t length = 0;
    const char *supplied =
        self->supplies ? supplies_take_within(self->supplies, text, at, &length) : NULL;
    if (supplied)
        return (find_t){at, at + length, supplied};
    const dictionary_entry_t *known =
        dictionary_find(self->known, (view_t){text.data + at, text.length - at});
    if (!known)
        return (find_t){0};
    return (find_t){
        at, at + known->length,
        spelt_look_up(self, known->name, known->value, known->is_encoded ? URL_ENCODED : AS_IT_IS)};
}

static find_t find_assigned(secrets_t *self, view_t text, const char *name, size_t at)
{
    g_autoptr(GMatchInfo) match = NULL;
    if (!g_regex_match_full(self->assignment, text.data, (gssize)text.length, (int)at, 0, &match,
                            NULL))
        return (find_t){0};
    int form = g_match_info_get_match_count(match) - 1, start, end;
    g_match_info_fetch_pos(match, form, &start, &end);
    int quote = form == IN_JSON;
    g_autofree char *spelt =
        g_strndup(text.data + start + quote, (size_t)(end - start - 2 * quote));
    g_autofree char *plain =
        form == IN_URL && !strpbrk(spelt, "/=+") ? g_uri_unescape_string(spelt, NULL) : NULL;
    if (!words_are_credential(name, spelt))
        return (find_t){0};
    spelling_t spelling = quote ? JSON_STRING : plain ? URL_ENCODED : AS_IT_IS;
    return (find_t){(size_t)start, (size_t)end,
                    spelt_look_up(self, name, plain ? plain : spelt, spelling)};
}

/* The password in scheme://user:password@host. */
static find_t find_in_authority(secrets_t *self, view_t text, size_t at)
{
    size_t user = strcspn(text.data + at, ":/@ \"'\r\n"), start = at + user + 1;
    size_t length = text.data[at + user] == ':' ? strcspn(text.data + start, "/@ \"'\r\n") : 0;
    if (length == 0 || text.data[start + length] != '@')
        return (find_t){0};
    g_autofree char *password = g_strndup(text.data + start, length);
    return (find_t){start, start + length, secrets_look_up(self, "password", password)};
}

static find_t find_at(secrets_t *self, view_t text, size_t at)
{
    find_t found = find_known(self, text, at);
    const char *here = text.data + at;
    if (found.lua || (at > 0 && strchr(WORD_CHARACTERS, here[-1])))
        return found;
    if (at >= 3 && strncmp(here - 3, "://", 3) == 0 &&
        (found = find_in_authority(self, text, at)).lua)
        return found;
    size_t length = strspn(here, WORD_CHARACTERS);
    g_autofree char *word = g_strndup(here, length);
    bool is_jwt = g_str_has_prefix(word, "eyJ") && strstr(word, ".eyJ");
    bool is_bearer =
        length >= DICTIONARY_MIN_LENGTH && at >= 7 && strncmp(here - 7, "Bearer ", 7) == 0;
    if (is_jwt || is_bearer)
        return (find_t){at, at + length, secrets_look_up(self, "token", word)};
    bool is_closing_tag = at >= 2 && strncmp(here - 2, "</", 2) == 0;
    if (length > 0 && !is_closing_tag && words_are_credential(word, "0123456789"))
        return find_assigned(self, text, word, at + length);
    return found;
}

size_t secrets_add_text(secrets_t *self, GPtrArray *parts, const char *text)
{
    view_t whole = view_of(text);
    size_t done = 0, clean = whole.length;
    for (size_t at = 0; at < whole.length && !writer_overflowed(self->writer);) {
        find_t found = find_at(self, whole, at++);
        if (!found.lua)
            continue;
        g_autofree char *before = g_strndup(text + done, found.start - done);
        writer_add_text(self->writer, parts, before);
        writer_push(parts, found.lua);
        clean = MIN(clean, found.start);
        done = at = found.end;
    }
    writer_add_text(self->writer, parts, text + done);
    return clean;
}

const char *secrets_text(secrets_t *self, const char *text)
{
    GPtrArray *parts = writer_list(self->writer);
    secrets_add_text(self, parts, text);
    return writer_concat(self->writer, parts);
}
