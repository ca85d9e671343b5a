#include "cli/import/har/har.h"

#include <math.h>

enum { MOST_VALUES = 10000000, LARGEST_BATCH = 6 };

#define SHORTEST_PAUSE 0.05 /* seconds */
#define CLOCK_STEP 0.002    /* starts are recorded in whole milliseconds */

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
    if (count_values(text) > MOST_VALUES) {
        error_set(error, "%s: too large: a recording may have %d million values", path,
                  MOST_VALUES / 1000000);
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
    while (next < entries->len && next - first < LARGEST_BATCH &&
           ((har_entry_t *)entries->pdata[next])->start < first_end - CLOCK_STEP);
    return next - first;
}

static const char *convert_requests(har_t *self, har_entry_t *const *entries, guint count)
{
    code_t *code = self->code;
    GPtrArray *batch = code_list(code);
    for (guint i = 0; i < count; i++) {
        GPtrArray *options = code_list(code);
        const char *target = har_request(self, entries[i], options);
        if (count == 1)
            return code_format(code, "%s\n",
                               draft_request(self->draft, entries[i]->method, target, options));
        code_add(code, batch, "{ %s, %s%s%s }", code_string(code, entries[i]->method), target,
                 options->len ? ", " : "", options->len ? code_table(code, options) : "");
    }
    return code_format(code, "u:batch %s\n", code_tall_table(code, batch));
}

static const char *convert_flow(har_t *self, const GPtrArray *entries)
{
    GPtrArray *statements = code_list(self->code);
    double idle_from = INFINITY;
    for (guint i = 0, count; i < entries->len && !code_overflowed(self->code); i += count) {
        har_entry_t *const *first = (har_entry_t **)entries->pdata + i;
        double pause = first[0]->start - idle_from;
        if (pause >= SHORTEST_PAUSE)
            code_add(self->code, statements, "u:sleep(%s)\n",
                     code_number(self->code, round(pause * 100) / 100));
        count = count_concurrent(entries, i);
        code_push(statements, draft_mark(self->draft, convert_requests(self, first, count)));
        idle_from = -INFINITY;
        for (guint j = 0; j < count; j++)
            idle_from = fmax(idle_from, end_of(first[j]));
    }
    return code_sequence(self->code, statements);
}

static const char *require_secrets(har_t *self)
{
    const GPtrArray *variables = secrets_variables(self->secrets);
    if (variables->len == 0)
        return "";
    draft_note(self->draft,
               code_format(self->code,
                           "recorded credentials are left out; give each with -e NAME=VALUE: %s",
                           code_join(self->code, variables, ", ")));
    return code_format(self->code, "need %s\n", code_table(self->code, variables));
}

static const char *convert_once(har_t self, draft_t *draft, const GPtrArray *entries)
{
    g_autoptr(GHashTable) jar = g_hash_table_new(g_str_hash, g_str_equal);
    g_autoptr(GHashTable) usual_headers = g_hash_table_new(g_str_hash, g_str_equal);
    code_t *code = draft->code;
    self = (har_t){draft, code, self.secrets, self.main_origin, jar, usual_headers};
    secrets_begin(self.secrets, code);
    const char *marks = draft_mark(draft, "");
    const char *headers = har_set_usual_headers(&self, entries);
    const char *flow = convert_flow(&self, entries);

    const char *host = draft->options->host ? draft->options->host : self.main_origin;
    g_autofree char *name = g_path_get_basename(draft->options->path);
    name[1 + strcspn(name + 1, ".")] = '\0';
    GPtrArray *keys = code_list(code);
    code_add(code, keys, "name = %s", draft_name(draft, name));
    code_push(keys, "host = host");
    const char *on_start = code_format(code, "%s%s", require_secrets(&self), headers);
    return code_format(code, "%slocal host = %s\n\n%s", marks, code_string(code, host),
                       draft_class(draft, keys, on_start, flow));
}

/* A credential may appear under a harmless name before it appears under a telling one, so a first
 * conversion serves only to learn them all. */
static const char *convert_entries(draft_t *draft, GArray *entries, GError **error)
{
    har_t self = {0};
    GPtrArray *kept = har_select(draft, entries, &self.main_origin), *sent = code_list(draft->code);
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
    draft_t *trial = draft_new(draft->options);
    convert_once(self, trial, kept);
    draft_destroy(&trial);
    const char *body = convert_once(self, draft, sent);
    secrets_destroy(&self.secrets);
    return body;
}

const char *har_convert(draft_t *draft, view_t text, GError **error)
{
    json_t *document = parse(text, draft->options->path, error);
    if (!document)
        return NULL;
    g_autoptr(GArray) entries = g_array_new(FALSE, FALSE, sizeof(har_entry_t));
    const char *body = har_read_entries(draft, document, entries, error)
                           ? convert_entries(draft, entries, error)
                           : NULL;
    if (!body)
        g_prefix_error(error, "%s: ", draft->options->path);
    json_decref(document);
    return body;
}
