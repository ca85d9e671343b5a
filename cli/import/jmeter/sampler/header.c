#include "cli/import/jmeter/sampler/header.h"

#include "cli/import/jmeter/expression/expression.h"

/* The Header Managers' items that are sent, under one name for each letter case of it. */
typedef struct {
    GPtrArray *names;   /* in lower case, in the order of the plan */
    GHashTable *values; /* such a name -> its items */
} headers_t;

static const char *name_of(jmx_t *self, const element_t *header)
{
    return writer_keep(self->writer, g_strstrip(g_strdup(jmx_fixed(self, header, "Header.name"))));
}

/* The nearest manager is sent whole. The others add only names that are not there yet. */
static headers_t merge(jmx_t *self, const element_t *sampler)
{
    headers_t headers = {writer_list(self->writer), g_hash_table_new(g_str_hash, g_str_equal)};
    const GPtrArray *managers = jmx_innermost_first(self, sampler, "HeaderManager");
    for (guint i = 0; i < managers->len; i++) {
        const GPtrArray *items = element_list(managers->pdata[i], "HeaderManager.headers");
        bool is_nearest = i <= (element_list(sampler, "HeaderManager.headers")->len ? 0U : 1U);
        for (guint j = 0; j < items->len; j++) {
            const char *name =
                writer_keep(self->writer, g_ascii_strdown(name_of(self, items->pdata[j]), -1));
            GPtrArray *values = g_hash_table_lookup(headers.values, name);
            if (!*name || strcmp(name, "content-length") == 0 || (values && !is_nearest))
                continue;
            if (!values) {
                values = writer_list(self->writer);
                g_hash_table_insert(headers.values, (char *)name, values);
                writer_push(headers.names, name);
            }
            g_ptr_array_add(values, items->pdata[j]);
        }
    }
    return headers;
}

/* A text, or a list of them for a header that is repeated. */
static jmx_value_t value_of(jmx_t *self, const GPtrArray *items)
{
    GPtrArray *texts = writer_list(self->writer);
    jmx_value_t all = {0};
    for (guint i = 0; i < items->len; i++) {
        jmx_value_t value = jmx_property(self, items->pdata[i], "Header.value");
        all.when = MAX(all.when, value.when);
        writer_push(texts, jmx_as_string(self, value));
    }
    all.lua = texts->len == 1 ? texts->pdata[0] : writer_table(self->writer, texts);
    return all;
}

static void set_usual(jmx_t *self, const char *key, const char *name, const char *lua)
{
    g_hash_table_insert(self->group->usual_headers, (char *)key, (char *)lua);
    writer_add(self->writer, self->group->on_start, "%s = %s\n",
               writer_field(self->writer, "u.headers", name), lua);
}

void jmx_set_usual_headers(jmx_t *self)
{
    static const char *const unsent[][2] = {{"accept", "Accept"},
                                            {"accept-encoding", "Accept-Encoding"}};
    const element_t *group = self->group->element;
    headers_t headers = merge(self, group);
    g_autoptr(GHashTable) values = headers.values;
    bool has_multipart = element_holds(group, jmx_may_be_multipart);
    for (guint i = 0; i < headers.names->len; i++) {
        const char *name = headers.names->pdata[i];
        const GPtrArray *items = g_hash_table_lookup(values, name);
        jmx_value_t value = value_of(self, items);
        if (value.when != VALUE_AT_USE && !(has_multipart && strcmp(name, "content-type") == 0))
            set_usual(self, name, name_of(self, items->pdata[0]), value.lua);
    }
    /* Throng sends these unless told not to, and JMeter does not. */
    for (size_t i = 0; i < G_N_ELEMENTS(unsent); i++)
        if (!g_hash_table_contains(values, unsent[i][0]))
            set_usual(self, unsent[i][0], unsent[i][1], "false");
}

bool jmx_has_header(jmx_t *self, const element_t *sampler, const char *name)
{
    g_autoptr(GHashTable) values = merge(self, sampler).values;
    return g_hash_table_contains(values, name);
}

void jmx_add_headers(jmx_t *self, const element_t *sampler, jmx_content_t content, bool closes,
                     GPtrArray *options)
{
    lua_writer_t *writer = self->writer;
    headers_t headers = merge(self, sampler);
    g_autoptr(GHashTable) values = headers.values;
    GPtrArray *entries = writer_list(writer);
    for (guint i = 0; i < headers.names->len; i++) {
        const char *name = headers.names->pdata[i];
        const GPtrArray *items = g_hash_table_lookup(values, name);
        /* JMeter's own Connection: close goes before the plan's header, and wins. */
        if (strcmp(name, content.is_multipart ? "content-type" : "") == 0 ||
            strcmp(name, closes ? "connection" : "") == 0)
            continue;
        const char *lua = value_of(self, items).lua;
        if (g_strcmp0(lua, g_hash_table_lookup(self->group->usual_headers, name)) != 0)
            writer_push(entries, writer_entry(writer, name_of(self, items->pdata[0]), lua));
    }
    if (content.type && !g_hash_table_contains(values, "content-type"))
        writer_push(entries, writer_entry(writer, "Content-Type", content.type));
    if (closes)
        writer_push(entries, "Connection = \"close\"");
    if (entries->len)
        writer_add(writer, options, "headers = %s", writer_table(writer, entries));
}
