#include "cli/import/har/har.h"

#include <math.h>

#include "cli/import/har/body.h"
#include "cli/import/har/request.h"
#include "cli/import/har/select.h"

enum { MAX_VALUES = 10000000, MAX_BATCH = 6 };

#define MIN_PAUSE 0.05   /* seconds */
#define CLOCK_STEP 0.002 /* starts are recorded in whole milliseconds */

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

static double end_of(const har_entry_t *entry)
{
    while (entry->hop)
        entry = entry->hop;
    return entry->end;
}

/* How many entries, from the first, were all in flight at one time. */
static guint count_concurrent(const GPtrArray *entries, guint first)
{
    double first_end = INFINITY;
    guint next = first;
    do
        first_end = fmin(first_end, end_of(entries->pdata[next++]));
    while (next < entries->len && next - first < MAX_BATCH &&
           ((har_entry_t *)entries->pdata[next])->start < first_end - CLOCK_STEP);
    return next - first;
}

static const char *convert_requests(har_t *self, har_entry_t *const *entries, guint count)
{
    lua_writer_t *writer = self->writer;
    GPtrArray *batch = writer_list(writer);
    for (guint i = 0; i < count; i++) {
        GPtrArray *options = writer_list(writer);
        const char *target = har_request(self, entries[i], options);
        if (count == 1)
            return writer_format(
                writer, "%s\n",
                builder_request(self->builder, entries[i]->method, target, options));
        writer_add(writer, batch, "{ %s, %s%s%s }", writer_string(writer, entries[i]->method),
                   target, options->len ? ", " : "",
                   options->len ? writer_table(writer, options) : "");
    }
    return writer_format(writer, "u:batch %s\n", writer_tall_table(writer, batch));
}

static const char *convert_flow(har_t *self, const GPtrArray *entries)
{
    GPtrArray *statements = writer_list(self->writer);
    double idle_from = INFINITY;
    for (guint i = 0, count; i < entries->len && !writer_overflowed(self->writer); i += count) {
        har_entry_t *const *first = (har_entry_t **)entries->pdata + i;
        double pause = first[0]->start - idle_from;
        if (pause >= MIN_PAUSE)
            writer_add(self->writer, statements, "u:sleep(%s)\n",
                       writer_number(self->writer, round(pause * 100) / 100));
        count = count_concurrent(entries, i);
        writer_push(statements, builder_mark(self->builder, convert_requests(self, first, count)));
        idle_from = -INFINITY;
        for (guint j = 0; j < count; j++)
            idle_from = fmax(idle_from, end_of(first[j]));
    }
    return writer_sequence(self->writer, statements);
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

static const char *convert_once(har_t self, scenario_builder_t *builder, const GPtrArray *entries)
{
    g_autoptr(GHashTable) jar = g_hash_table_new(g_str_hash, g_str_equal);
    g_autoptr(GHashTable) usual_headers = g_hash_table_new(g_str_hash, g_str_equal);
    lua_writer_t *writer = builder->writer;
    self = (har_t){builder, writer, self.secrets, self.main_origin, jar, usual_headers};
    secrets_begin(self.secrets, writer);
    const char *marks = builder_mark(builder, "");
    const char *headers = har_set_usual_headers(&self, entries);
    const char *flow = convert_flow(&self, entries);

    const char *host = builder->options->host ? builder->options->host : self.main_origin;
    g_autofree char *name = g_path_get_basename(builder->options->path);
    name[1 + strcspn(name + 1, ".")] = '\0';
    GPtrArray *keys = writer_list(writer);
    writer_add(writer, keys, "name = %s", builder_name(builder, name));
    writer_push(keys, "host = host");
    const char *on_start = writer_format(writer, "%s%s", require_secrets(&self), headers);
    return writer_format(writer, "%slocal host = %s\n\n%s", marks, writer_string(writer, host),
                         builder_class(builder, keys, on_start, flow));
}

/* A credential may appear under a harmless name before it appears under a telling one, so a first
 * conversion serves only to learn them all. */
static const char *convert_entries(scenario_builder_t *builder, GArray *entries, GError **error)
{
    har_t self = {0};
    GPtrArray *kept = har_select(builder, entries, &self.main_origin),
              *sent = writer_list(builder->writer);
    for (guint i = 0; i < kept->len; i++)
        if (!((har_entry_t *)kept->pdata[i])->is_hop)
            g_ptr_array_add(sent, kept->pdata[i]);
    if (sent->len == 0) {
        error_set(error, entries->len
                             ? "it holds only static assets or WebSockets; see --static-assets"
                             : "it holds no HTTP request that was answered");
        return NULL;
    }
    self.secrets = secrets_new();
    for (guint i = 0; i < entries->len; i++)
        har_learn_reply(&self, &g_array_index(entries, har_entry_t, i));
    scenario_builder_t *trial = builder_new(builder->options);
    convert_once(self, trial, kept);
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
    const char *body = har_read_entries(builder, document, entries, error)
                           ? convert_entries(builder, entries, error)
                           : NULL;
    if (!body)
        g_prefix_error(error, "%s: ", builder->options->path);
    json_decref(document);
    return body;
}
