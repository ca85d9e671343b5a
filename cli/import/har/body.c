#include "cli/import/har/body.h"

#include <stdint.h>

enum { MAX_TABLE_DEPTH = 40, MAX_JSON = 4 << 20 };

#define MAX_EXACT (INT64_C(1) << 53)

/* What is inside a member such as "password" is as secret as that member. */
static const char *inner_name(const char *outer, const char *key)
{
    return secrets_is_credential(outer, "x") && !secrets_is_credential(key, "x") ? outer : key;
}

static json_t *parse_json(const char *text)
{
    return strlen(text) <= MAX_JSON ? json_loads(text, 0, NULL) : NULL;
}

static const char *convert_scalar(har_t *self, const char *name, const json_t *value)
{
    lua_writer_t *writer = self->writer;
    if (json_is_string(value))
        return secrets_field(self->secrets, name, json_string_value(value));
    const char *text =
        writer_keep(writer, json_dumps(value, JSON_ENCODE_ANY | JSON_REAL_PRECISION(15)));
    if (json_is_null(value))
        return "throng.json.null";
    if (secrets_is_credential(name, text))
        return writer_format(writer, "tonumber(%s)", secrets_look_up(self->secrets, name, text));
    json_int_t whole = json_integer_value(value);
    bool is_exact = whole < MAX_EXACT && whole > -MAX_EXACT;
    return is_exact ? text : writer_format(writer, "(throng.json.decode(\"%s\"))", text);
}

static const char *convert_json(har_t *self, const char *name, json_t *value, int depth)
{
    if (!json_is_object(value) && !json_is_array(value))
        return convert_scalar(self, name, value);
    if (json_is_array(value) && json_array_size(value) == 0)
        return "throng.json.array()";
    if (depth == MAX_TABLE_DEPTH)
        return writer_format(
            self->writer, "(throng.json.decode(%s))",
            secrets_field(self->secrets, name,
                          writer_keep(self->writer, json_dumps(value, JSON_COMPACT))));
    GPtrArray *items = writer_list(self->writer);
    for (size_t i = 0; i < json_array_size(value) && !writer_overflowed(self->writer); i++)
        writer_push(items, convert_json(self, name, json_array_get(value, i), depth + 1));
    for (void *at = json_object_iter(value); at; at = json_object_iter_next(value, at)) {
        const char *key = json_object_iter_key(at);
        writer_push(items, writer_entry(self->writer, key,
                                        convert_json(self, inner_name(name, key),
                                                     json_object_iter_value(at), depth + 1)));
    }
    return writer_table(self->writer, items);
}

/* A table if the text is JSON with credentials in it. Other JSON is sent byte for byte. */
static const char *json_with_secrets(har_t *self, const char *text)
{
    json_t *document = parse_json(text);
    size_t uses = secrets_use_count(self->secrets);
    const char *table = document ? convert_json(self, "", document, 0) : NULL;
    json_decref(document);
    return secrets_use_count(self->secrets) > uses ? table : NULL;
}

static const char *decoded(har_t *self, const char *start, const char *end)
{
    g_autofree char *spaced = g_strdelimit(g_strndup(start, (size_t)(end - start)), "+", ' ');
    return writer_keep(self->writer, g_uri_unescape_string(spaced, NULL));
}

static const char *pair(har_t *self, const char *name, const char *value)
{
    const char *key = secrets_text(self->secrets, name);
    return writer_format(self->writer, "{ %s, %s }", key,
                         secrets_field(self->secrets, name, value));
}

/* NULL if the text is not wholly name=value pairs. */
static const char *form_from_text(har_t *self, const char *text)
{
    GPtrArray *pairs = writer_list(self->writer);
    for (const char *end; *text; text = end + (*end == '&')) {
        const char *equals = text + strcspn(text, "=&");
        end = equals + strcspn(equals, "&");
        const char *name = decoded(self, text, equals);
        const char *value = *equals == '=' ? decoded(self, equals + 1, end) : NULL;
        if (!name || !value)
            return NULL;
        writer_push(pairs, pair(self, name, value));
    }
    return writer_table(self->writer, pairs);
}

static const char *part(har_t *self, const har_entry_t *entry, const json_t *item)
{
    lua_writer_t *writer = self->writer;
    const char *name = har_text(item, "name"), *value = har_text(item, "value");
    GPtrArray *keys = writer_list(writer);
    writer_add(writer, keys, "name = %s", writer_string(writer, name));
    writer_add(writer, keys, "value = %s", secrets_field(self->secrets, name, value));
    if (*har_text(item, "fileName"))
        writer_add(writer, keys, "filename = %s",
                   writer_string(writer, har_text(item, "fileName")));
    if (*har_text(item, "contentType"))
        writer_add(writer, keys, "content_type = %s",
                   writer_string(writer, har_text(item, "contentType")));
    if (strcmp(value, "(binary)") == 0 || (!*value && *har_text(item, "fileName")))
        har_gap(self->builder, entry,
                "the recording lacks the uploaded file; add it with throng.file");
    return writer_table(writer, keys);
}

static const char *from_params(har_t *self, const har_entry_t *entry, const json_t *params,
                               bool is_multipart)
{
    GPtrArray *items = writer_list(self->writer);
    for (size_t i = 0; i < json_array_size(params); i++) {
        const json_t *item = json_array_get(params, i);
        writer_push(items, is_multipart
                               ? part(self, entry, item)
                               : pair(self, har_text(item, "name"), har_text(item, "value")));
    }
    return writer_format(self->writer, "%s = %s", is_multipart ? "multipart" : "form",
                         writer_table(self->writer, items));
}

static void report_lost_body(har_t *self, const har_entry_t *entry, const json_t *data)
{
    const char *text = har_text(data, "text");
    if (strlen(text) != json_string_length(json_object_get(data, "text")) ||
        strstr(text, "\xef\xbf\xbd") || *har_text(data, "encoding"))
        har_gap(self->builder, entry, "its body is binary; add it with throng.file");
    else if (!*text && json_number_value(json_object_get(entry->request, "bodySize")) > 0)
        har_gap(self->builder, entry, "the recording lacks its body");
    else if (g_regex_match_simple("filename=\"[^\"]+\"\r\n(?:.+\r\n)?\r\n\r\n--", text, G_REGEX_RAW,
                                  0))
        har_gap(self->builder, entry,
                "the recording lacks the uploaded file; add it with throng.file");
}

bool har_add_body(har_t *self, const har_entry_t *entry, GPtrArray *options)
{
    const json_t *data = json_object_get(entry->request, "postData");
    const json_t *params = json_object_get(data, "params");
    const char *text = har_text(data, "text"), *type = har_text(data, "mimeType"), *lua;
    bool is_multipart = g_str_has_prefix(type, "multipart/");
    if (json_array_size(params) && (is_multipart || !*text)) {
        writer_push(options, from_params(self, entry, params, is_multipart));
        return false;
    }
    report_lost_body(self, entry, data);
    if (!*text)
        return true;
    if ((lua = json_with_secrets(self, text))) {
        writer_add(self->writer, options, "json = %s", lua);
        return strcmp(type, "application/json") != 0;
    }
    if (strstr(type, "x-www-form-urlencoded") && (lua = form_from_text(self, text))) {
        writer_add(self->writer, options, "form = %s", lua);
        return strchr(type, ';');
    }
    writer_add(self->writer, options, "body = %s", secrets_text(self->secrets, text));
    return true;
}

static void learn_json(har_t *self, const char *name, json_t *value)
{
    if (json_is_string(value) && secrets_is_credential(name, json_string_value(value)))
        secrets_learn(self->secrets, name, json_string_value(value));
    for (size_t i = 0; i < json_array_size(value); i++)
        learn_json(self, name, json_array_get(value, i));
    for (void *at = json_object_iter(value); at; at = json_object_iter_next(value, at))
        learn_json(self, json_object_iter_key(at), json_object_iter_value(at));
}

void har_learn_reply(har_t *self, const har_entry_t *entry)
{
    const char *text = har_text(json_object_get(entry->response, "content"), "text");
    json_t *document = parse_json(text);
    learn_json(self, "", document);
    json_decref(document);
}
