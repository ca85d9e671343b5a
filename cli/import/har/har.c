#include "cli/import/har/har.h"

#include "cli/import/har/body.h"
#include "cli/import/har/flow.h"
#include "cli/import/har/request.h"
#include "cli/import/har/select.h"
#include "common/base/embed.h"

EMBED(har_helpers, "cli/import/har/helpers.lua");

enum { MAX_VALUES = 10000000 };

/* Commas and opening brackets outside strings, which bound the memory that parsing takes. */
static size_t count_values(view_t text)
{
    size_t count = 0;
    bool quoted = false;
    for (size_t i = 0; i < text.length; i++) {
        char character = text.data[i];
        i += character == '\\';
        quoted ^= character == '"';
        count += !quoted && (character == ',' || character == '[' || character == '{');
    }
    return count;
}

static json_t *parse(view_t text, const char *path, GError **error)
{
    if (count_values(text) > MAX_VALUES) {
        error_set(error, "%s: too large: a recording may have %d million values", path,
                  MAX_VALUES / 1000000);
        return NULL;
    }
    size_t mark = text.length >= 3 && memcmp(text.data, "\xef\xbb\xbf", 3) == 0 ? 3 : 0;
    json_error_t failure;
    json_t *document = json_loadb(text.data + mark, text.length - mark,
                                  JSON_ALLOW_NUL | JSON_DECODE_INT_AS_REAL, &failure);
    if (document)
        return document;
    /* What jansson quotes after "near" may be part of a credential. */
    const char *quote = strstr(failure.text, " near '");
    error_set(error, "%s:%d: the JSON is damaged, cut short or not UTF-8: %.*s", path, failure.line,
              quote ? (int)(quote - failure.text) : JSON_ERROR_TEXT_LENGTH, failure.text);
    return NULL;
}

static const char *require_secrets(har_t *self)
{
    const GPtrArray *variables = secrets_variables(self->secrets);
    if (variables->len == 0)
        return "";
    builder_note(
        self->builder,
        writer_format(self->writer,
                      "recorded credentials are left out; give each with -e NAME=VALUE: %s",
                      writer_join(self->writer, variables, ", ")));
    return writer_format(self->writer, "need %s\n", writer_table(self->writer, variables));
}

static void expect_texts(supplies_t *supplies, json_t *value)
{
    if (json_is_string(value))
        supplies_expect(supplies, json_string_value(value));
    for (size_t i = 0; i < json_array_size(value); i++)
        expect_texts(supplies, json_array_get(value, i));
    for (void *at = json_object_iter(value); at; at = json_object_iter_next(value, at))
        expect_texts(supplies, json_object_iter_value(at));
}

static void expect_values(const har_t *self, const har_entry_t *entry)
{
    const char *body = har_body_text(self->writer, json_object_get(entry->request, "postData"));
    supplies_expect(self->supplies, body ? body : "");
    expect_texts(self->supplies, (json_t *)entry->request);
    for (size_t i = 0; i < json_array_size(entry->messages); i++)
        if (g_str_equal(har_text(json_array_get(entry->messages, i), "type"), "send"))
            supplies_expect(self->supplies, har_text(json_array_get(entry->messages, i), "data"));
}

static const char *convert_once(har_t self, scenario_builder_t *builder, const GPtrArray *entries)
{
    g_autoptr(GHashTable) jar = g_hash_table_new(g_str_hash, g_str_equal);
    g_autoptr(GHashTable) usual_headers = g_hash_table_new(g_str_hash, g_str_equal);
    lua_writer_t *writer = self.writer = builder->writer;
    self.builder = builder;
    self.supplies = supplies_new(builder);
    self.jar = jar;
    self.usual_headers = usual_headers;
    self.other_origins = writer_list(writer);
    for (guint i = 0; !self.is_trial && i < entries->len; i++)
        expect_values(&self, entries->pdata[i]);
    secrets_begin(self.secrets, writer, self.supplies);
    const char *marks = builder_mark(builder, "");
    const char *headers = har_set_usual_headers(&self, entries);
    const char *flow = har_flow(&self, entries);
    supplies_destroy(&self.supplies);

    const char *host = builder->options->host ? builder->options->host : self.main_origin;
    g_autofree char *name = g_path_get_basename(builder->options->path);
    name[1 + strcspn(name + 1, ".")] = '\0';
    GPtrArray *keys = writer_list(writer);
    writer_add(writer, keys, "name = %s", builder_name(builder, name));
    writer_add(writer, keys, "host = %s", writer_string(writer, host));
    const char *on_start = writer_format(writer, "%s%s", require_secrets(&self), headers);
    const char *hosts = builder_need_hosts(builder, self.other_origins);
    return writer_format(writer, "%s%s%s%s", marks, hosts, *hosts ? "\n" : "",
                         builder_class(builder, keys, on_start, flow));
}

static bool has_credentials(const GArray *entries)
{
    for (guint i = 0; i < entries->len; i++) {
        const har_entry_t *entry = &g_array_index(entries, har_entry_t, i);
        if (*har_header(entry->request, "Cookie") || *har_header(entry->request, "Authorization") ||
            *har_header(entry->response, "Set-Cookie") ||
            json_array_size(json_object_get(entry->request, "cookies")) > 0)
            return true;
    }
    return false;
}

/* A credential may appear under a harmless name before it appears under a telling one, so a first
 * conversion serves only to learn them all. */
static const char *convert_entries(scenario_builder_t *builder, const char *recorder,
                                   GArray *entries, GError **error)
{
    har_t self = {.writer = builder->writer,
                  .lacks_cookies =
                      g_str_equal(recorder, "WebInspector") && !has_credentials(entries),
                  .encodes_uploads = g_str_has_prefix(recorder, "Charles")};
    GPtrArray *kept = har_select(builder, entries, &self.main_origin),
              *sent = writer_list(builder->writer);
    for (guint i = 0; i < kept->len; i++)
        if (!((har_entry_t *)kept->pdata[i])->is_hop)
            g_ptr_array_add(sent, kept->pdata[i]);
    if (sent->len == 0) {
        error_set(error, entries->len ? "it holds only static assets; see --static-assets"
                                      : "it holds no HTTP request that was answered");
        return NULL;
    }
    if (self.lacks_cookies)
        builder_note(
            builder,
            "the recording has no cookies or Authorization, which Chrome leaves out by default. If "
            "the visit began logged in or sent a token, turn on \"Allow to generate HAR with "
            "sensitive data\" in "
            "the settings of DevTools, and export it with sensitive data");
    writer_push(builder->helpers, har_helpers);
    self.secrets = secrets_new();
    for (guint i = 0; i < entries->len; i++)
        har_learn_reply(&self, &g_array_index(entries, har_entry_t, i));
    scenario_builder_t *trial = builder_new(builder->options);
    self.is_trial = true;
    convert_once(self, trial, kept);
    self.is_trial = false;
    builder_destroy(&trial);
    const char *body = convert_once(self, builder, sent);
    secrets_destroy(&self.secrets);
    return body;
}

const char *har_convert(scenario_builder_t *builder, view_t text, GError **error)
{
    json_t *document = parse(text, builder->options->path, error);
    if (!document)
        return NULL;
    g_autoptr(GArray) entries = g_array_new(FALSE, FALSE, sizeof(har_entry_t));
    const json_t *creator = json_object_get(json_object_get(document, "log"), "creator");
    const char *body = har_read_entries(builder, document, entries, error)
                           ? convert_entries(builder, har_text(creator, "name"), entries, error)
                           : NULL;
    if (!body)
        g_prefix_error(error, "%s: ", builder->options->path);
    json_decref(document);
    return body;
}
