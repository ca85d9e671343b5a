#include "cli/import/har/body.h"

#include <stdint.h>

#include "cli/import/har/correlation/url_parts.h"
#include "cli/import/har/correlation/words.h"
#include "cli/import/har/values.h"

enum { MAX_TABLE_DEPTH = 40 };

#define MAX_EXACT (INT64_C(1) << 53)

/* What is inside a member such as "password" is as secret as that member. */
static const char *inner_name(const char *outer, const char *key)
{
    return words_are_credential(outer, "x") && !words_are_credential(key, "x") ? outer : key;
}

static const char *convert_scalar(har_t *self, const char *name, const json_t *value)
{
    lua_writer_t *writer = self->writer;
    if (json_is_string(value))
        return har_value(self, name, json_string_value(value));
    const char *text =
        writer_keep(writer, json_dumps(value, JSON_ENCODE_ANY | JSON_REAL_PRECISION(15)));
    if (json_is_null(value))
        return "throng.json.null";
    const char *lua =
        json_is_integer(value) ? supplies_take_field(self->supplies, name, text) : NULL;
    if (!lua && words_are_credential(name, text))
        lua = secrets_look_up(self->secrets, name, text);
    json_int_t whole = json_integer_value(value);
    bool is_exact = whole < MAX_EXACT && whole > -MAX_EXACT;
    if (lua)
        return writer_format(writer, is_exact ? "tonumber(%s)" : "(throng.json.decode(%s))", lua);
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

const char *har_json_with_values(har_t *self, const char *text)
{
    json_t *document = har_parse_json(text);
    size_t uses = secrets_use_count(self->secrets);
    const char *table = document ? convert_json(self, "", document, 0) : NULL;
    json_decref(document);
    bool has_values = table && (secrets_use_count(self->secrets) > uses || writer_uses(table, "u"));
    return has_values ? table : NULL;
}

static const char *decoded(har_t *self, const char *start, const char *end)
{
    return writer_keep(self->writer, url_parts_decode(start, end));
}

static const char *pair(har_t *self, const char *name, const char *value)
{
    const char *key = secrets_text(self->secrets, name);
    return writer_format(self->writer, "{ %s, %s }", key, har_value(self, name, value));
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

const char *har_base64(har_t *self, const char *text)
{
    size_t length = strspn(text, G_CSET_a_2_z G_CSET_A_2_Z G_CSET_DIGITS "+/");
    size_t padding = strspn(text + length, "=");
    if (length == 0 || text[length + padding] || padding > 2 || (length + padding) % 4 != 0)
        return NULL;
    return writer_format(self->writer, "throng.base64_decode(%s)",
                         writer_string(self->writer, text));
}

static const char *part(har_t *self, const har_entry_t *entry, const json_t *item)
{
    lua_writer_t *writer = self->writer;
    const char *name = har_text(item, "name"), *value = har_text(item, "value");
    GPtrArray *keys = writer_list(writer);
    writer_add(writer, keys, "name = %s", writer_string(writer, name));
    bool is_encoded = g_str_equal(har_text(item, "encoding"), "base64") ||
                      (self->encodes_uploads && *har_text(item, "fileName"));
    const char *bytes = is_encoded ? har_base64(self, value) : NULL;
    writer_add(writer, keys, "value = %s", bytes ? bytes : har_value(self, name, value));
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

static bool had_body(const har_entry_t *entry)
{
    return json_number_value(json_object_get(entry->request, "bodySize")) > 0 ||
           g_ascii_strtoll(har_header(entry->request, "Content-Length"), NULL, 10) > 0 ||
           *har_header(entry->request, "Transfer-Encoding");
}

static void report_lost_body(har_t *self, const har_entry_t *entry, const json_t *data,
                             const char *text)
{
    if (strlen(har_text(data, "text")) != json_string_length(json_object_get(data, "text")) ||
        strstr(text, "\xef\xbf\xbd"))
        har_gap(self->builder, entry, "its body is binary; add it with throng.file");
    else if (!*text && !g_str_equal(entry->method, "GET") && had_body(entry))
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
    const char *text = har_body_text(self->writer, data), *type = har_text(data, "mimeType"), *lua;
    if (!text) {
        if ((lua = har_base64(self, har_text(data, "text"))))
            writer_add(self->writer, options, "body = %s", lua);
        else
            har_gap(self->builder, entry, "its body is not valid base64");
        return true;
    }
    bool is_multipart = g_str_has_prefix(type, "multipart/");
    if (json_array_size(params) && (is_multipart || !*text)) {
        writer_push(options, from_params(self, entry, params, is_multipart));
        return false;
    }
    report_lost_body(self, entry, data, text);
    if (!*text)
        return true;
    if ((lua = har_json_with_values(self, text))) {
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
    if (json_is_string(value) && words_are_credential(name, json_string_value(value)))
        secrets_learn(self->secrets, name, json_string_value(value));
    for (size_t i = 0; i < json_array_size(value); i++)
        learn_json(self, name, json_array_get(value, i));
    for (void *at = json_object_iter(value); at; at = json_object_iter_next(value, at))
        learn_json(self, json_object_iter_key(at), json_object_iter_value(at));
}

void har_learn_reply(har_t *self, const har_entry_t *entry)
{
    const char *text = har_body_text(self->writer, json_object_get(entry->response, "content"));
    json_t *document = har_parse_json(text);
    learn_json(self, "", document);
    json_decref(document);
}
