#include "cli/import/har/har.h"

#include <stdint.h>

enum { DEEPEST_TABLE = 40, LARGEST_JSON = 4 << 20 };

#define LARGEST_EXACT (INT64_C(1) << 53)

/* What is inside a member such as "password" is as secret as that member. */
static const char *inner_name(const char *outer, const char *key)
{
    return secrets_is_credential(outer, "x") && !secrets_is_credential(key, "x") ? outer : key;
}

static json_t *parse_json(const char *text)
{
    return strlen(text) <= LARGEST_JSON ? json_loads(text, 0, NULL) : NULL;
}

static const char *convert_scalar(har_t *self, const char *name, const json_t *value)
{
    code_t *code = self->code;
    if (json_is_string(value))
        return secrets_field(self->secrets, name, json_string_value(value));
    const char *text =
        code_keep(code, json_dumps(value, JSON_ENCODE_ANY | JSON_REAL_PRECISION(15)));
    if (json_is_null(value))
        return "throng.json.null";
    if (secrets_is_credential(name, text))
        return code_format(code, "tonumber(%s)", secrets_look_up(self->secrets, name, text));
    json_int_t whole = json_integer_value(value);
    bool is_exact = whole < LARGEST_EXACT && whole > -LARGEST_EXACT;
    return is_exact ? text : code_format(code, "(throng.json.decode(\"%s\"))", text);
}

static const char *convert_json(har_t *self, const char *name, json_t *value, int depth)
{
    if (!json_is_object(value) && !json_is_array(value))
        return convert_scalar(self, name, value);
    if (json_is_array(value) && json_array_size(value) == 0)
        return "throng.json.array()";
    if (depth == DEEPEST_TABLE)
        return code_format(self->code, "(throng.json.decode(%s))",
                           secrets_field(self->secrets, name,
                                         code_keep(self->code, json_dumps(value, JSON_COMPACT))));
    GPtrArray *items = code_list(self->code);
    for (size_t i = 0; i < json_array_size(value) && !code_overflowed(self->code); i++)
        code_push(items, convert_json(self, name, json_array_get(value, i), depth + 1));
    for (void *at = json_object_iter(value); at; at = json_object_iter_next(value, at)) {
        const char *key = json_object_iter_key(at);
        code_push(items, code_entry(self->code, key,
                                    convert_json(self, inner_name(name, key),
                                                 json_object_iter_value(at), depth + 1)));
    }
    return code_table(self->code, items);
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
    return code_keep(self->code, g_uri_unescape_string(spaced, NULL));
}

static const char *pair(har_t *self, const char *name, const char *value)
{
    const char *key = secrets_text(self->secrets, name);
    return code_format(self->code, "{ %s, %s }", key, secrets_field(self->secrets, name, value));
}

/* NULL if the text is not wholly name=value pairs. */
static const char *form_from_text(har_t *self, const char *text)
{
    GPtrArray *pairs = code_list(self->code);
    for (const char *end; *text; text = end + (*end == '&')) {
        const char *equals = text + strcspn(text, "=&");
        end = equals + strcspn(equals, "&");
        const char *name = decoded(self, text, equals);
        const char *value = *equals == '=' ? decoded(self, equals + 1, end) : NULL;
        if (!name || !value)
            return NULL;
        code_push(pairs, pair(self, name, value));
    }
    return code_table(self->code, pairs);
}

static const char *part(har_t *self, const har_entry_t *entry, const json_t *item)
{
    code_t *code = self->code;
    const char *name = har_text(item, "name"), *value = har_text(item, "value");
    GPtrArray *keys = code_list(code);
    code_add(code, keys, "name = %s", code_string(code, name));
    code_add(code, keys, "value = %s", secrets_field(self->secrets, name, value));
    if (*har_text(item, "fileName"))
        code_add(code, keys, "filename = %s", code_string(code, har_text(item, "fileName")));
    if (*har_text(item, "contentType"))
        code_add(code, keys, "content_type = %s", code_string(code, har_text(item, "contentType")));
    if (strcmp(value, "(binary)") == 0 || (!*value && *har_text(item, "fileName")))
        har_gap(self->draft, entry,
                "the recording lacks the uploaded file; add it with throng.file");
    return code_table(code, keys);
}

static const char *from_params(har_t *self, const har_entry_t *entry, const json_t *params,
                               bool is_multipart)
{
    GPtrArray *items = code_list(self->code);
    for (size_t i = 0; i < json_array_size(params); i++) {
        const json_t *item = json_array_get(params, i);
        code_push(items, is_multipart
                             ? part(self, entry, item)
                             : pair(self, har_text(item, "name"), har_text(item, "value")));
    }
    return code_format(self->code, "%s = %s", is_multipart ? "multipart" : "form",
                       code_table(self->code, items));
}

static void report_lost_body(har_t *self, const har_entry_t *entry, const json_t *data)
{
    const char *text = har_text(data, "text");
    if (strlen(text) != json_string_length(json_object_get(data, "text")) ||
        strstr(text, "\xef\xbf\xbd") || *har_text(data, "encoding"))
        har_gap(self->draft, entry, "its body is binary; add it with throng.file");
    else if (!*text && json_number_value(json_object_get(entry->request, "bodySize")) > 0)
        har_gap(self->draft, entry, "the recording lacks its body");
    else if (g_regex_match_simple("filename=\"[^\"]+\"\r\n(?:.+\r\n)?\r\n\r\n--", text, G_REGEX_RAW,
                                  0))
        har_gap(self->draft, entry,
                "the recording lacks the uploaded file; add it with throng.file");
}

bool har_add_body(har_t *self, const har_entry_t *entry, GPtrArray *options)
{
    const json_t *data = json_object_get(entry->request, "postData");
    const json_t *params = json_object_get(data, "params");
    const char *text = har_text(data, "text"), *type = har_text(data, "mimeType"), *lua;
    bool is_multipart = g_str_has_prefix(type, "multipart/");
    if (json_array_size(params) && (is_multipart || !*text)) {
        code_push(options, from_params(self, entry, params, is_multipart));
        return false;
    }
    report_lost_body(self, entry, data);
    if (!*text)
        return true;
    if ((lua = json_with_secrets(self, text))) {
        code_add(self->code, options, "json = %s", lua);
        return strcmp(type, "application/json") != 0;
    }
    if (strstr(type, "x-www-form-urlencoded") && (lua = form_from_text(self, text))) {
        code_add(self->code, options, "form = %s", lua);
        return strchr(type, ';');
    }
    code_add(self->code, options, "body = %s", secrets_text(self->secrets, text));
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
