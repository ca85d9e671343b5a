#include "master/load/shared_values.h"

#include <jansson.h>

#include "proto/message.h"

#define BLANKS " \t\r\n"

enum { MAX_BYTES = MESSAGE_MAX_BYTES / 2, PARSING = JSON_ALLOW_NUL | JSON_DECODE_INT_AS_REAL };

struct shared_values {
    GHashTable *members; /* key -> value, both as JSON */
};

shared_values_t *shared_values_new(void)
{
    shared_values_t *self = g_new(shared_values_t, 1);
    self->members = g_hash_table_new_full(g_str_hash, g_str_equal, g_free, g_free);
    return self;
}

void shared_values_destroy(shared_values_t **self)
{
    if (*self)
        g_hash_table_unref((*self)->members);
    g_clear_pointer(self, g_free);
}

/* Takes the value that follows the punctuation at `*at` in sound JSON, and moves to the next. */
static char *take_value(const char **at)
{
    const char *start = *at + 1;
    json_error_t end;
    json_decref(json_loads(start, PARSING | JSON_DECODE_ANY | JSON_DISABLE_EOF_CHECK, &end));
    *at = start + end.position;
    *at += strspn(*at, BLANKS);
    return g_strstrip(g_strndup(start, (size_t)end.position));
}

bool shared_values_merge(shared_values_t *self, const char *json, GError **error)
{
    json_auto_t *object = json_loads(json, PARSING, NULL);
    if (!json_is_object(object))
        return error_set(error, "throng.shared holds text that is not UTF-8");
    for (const char *at = strchr(json, '{'); json_object_size(object) > 0 && *at != '}';) {
        char *key = take_value(&at);
        g_hash_table_insert(self->members, key, take_value(&at));
    }
    g_autofree char *all = shared_values_json(self);
    if (strlen(all) <= MAX_BYTES)
        return true;
    g_hash_table_remove_all(self->members);
    return error_set(error, "throng.shared holds more than %d MiB in all", MAX_BYTES >> 20);
}

char *shared_values_json(const shared_values_t *self)
{
    GString *json = g_string_new("{");
    GHashTableIter members;
    g_hash_table_iter_init(&members, self->members);
    for (void *key, *value; g_hash_table_iter_next(&members, &key, &value);)
        g_string_append_printf(json, "%s%s:%s", json->len > 1 ? "," : "", (char *)key,
                               (char *)value);
    return g_string_free(g_string_append_c(json, '}'), FALSE);
}
