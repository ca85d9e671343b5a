#include "cli/import/har/reply.h"

#include "cli/import/har/correlation/page.h"
#include "cli/import/har/correlation/words.h"
#include "cli/import/har/request.h"
#include "worker/script/html/document.h"

static bool is_write(const har_entry_t *entry)
{
    return !g_str_equal(entry->method, "GET") && !g_str_equal(entry->method, "HEAD");
}

/* The path, with * for each segment that may differ on another visit. */
static const char *path_pattern(const har_t *self, const char *target)
{
    g_autofree char *path = g_strndup(target, strcspn(target, "?;"));
    g_auto(GStrv) segments = g_strsplit(path, "/", -1);
    GPtrArray *pattern = writer_list(self->writer);
    for (char **segment = segments; *segment; segment++) {
        bool is_fixed = words_look_fixed(*segment) && !words_look_generated(*segment) &&
                        !secrets_are_within(self->secrets, *segment);
        writer_push(pattern, is_fixed || !**segment ? *segment : "*");
    }
    return writer_string(self->writer, writer_join(self->writer, pattern, "/"));
}

static bool sends_password(const har_entry_t *entry)
{
    const json_t *data = json_object_get(entry->request, "postData");
    g_autofree char *text = data ? json_dumps(data, JSON_ENCODE_ANY) : NULL;
    return text && (strcasestr(text, "passw") || strcasestr(text, "pwd"));
}

static bool asks_for_password(const char *html)
{
    document_t *page = document_parse(view_of(html), false, NULL);
    const xmlNode *root = page ? document_root(page) : NULL, *node = root;
    while (node && !(g_str_equal(node->name, "input") &&
                     g_strcmp0(node_attribute(node, "type"), "password") == 0))
        node = node_next(node, root);
    bool asks = node != NULL;
    document_destroy(&page);
    return asks;
}

/* Many APIs answer 200 and say within whether they succeeded. */
static void check_json(har_t *self, const har_entry_t *entry, json_t *document, source_t source)
{
    static const char *const keys[] = {"ok", "success", "status"};
    lua_writer_t *writer = self->writer;
    for (size_t i = 0; i < G_N_ELEMENTS(keys); i++) {
        const char *word = har_text(document, keys[i]);
        bool is_word =
            g_ascii_strcasecmp(word, "ok") == 0 || g_ascii_strcasecmp(word, "success") == 0;
        if (is_word || json_is_true(json_object_get(document, keys[i])))
            writer_add(writer, source.statements,
                       "%s:check(%s:json(\"%s\") == %s, \"reports success\")\n", source.reply,
                       source.reply, keys[i], is_word ? writer_string(writer, word) : "true");
    }
    if (strcasestr(entry->target, "graphql") && json_object_get(document, "data") &&
        !json_object_get(document, "errors"))
        writer_add(writer, source.statements,
                   "%s:check(%s:json(\"errors\") == nil, \"reports no errors\")\n", source.reply,
                   source.reply);
}

static void offer_headers(const offers_t *offers, const har_entry_t *entry, int hop_number)
{
    lua_writer_t *writer = offers->writer;
    const char *reply = offers->source.reply;
    const char *location = har_header(entry->response, "Location");
    if (entry->hop && !entry->hop->hop)
        offers_from_url(offers, entry->hop->target, writer_format(writer, "%s.url", reply), false);
    if (entry->hop)
        reply = writer_format(writer, "%s.redirects[%d]", reply, hop_number);
    if (!*location && *(location = har_text(entry->response, "redirectURL")))
        offers_from_header(offers, reply, "Location", location);
    const json_t *headers = json_object_get(entry->response, "headers");
    for (size_t i = 0; i < json_array_size(headers); i++)
        offers_from_header(offers, reply, har_text(json_array_get(headers, i), "name"),
                           har_text(json_array_get(headers, i), "value"));
}

static const char *owner_of(lua_writer_t *writer, const char *target)
{
    g_autoptr(GArray) parts = url_parts(target);
    for (guint i = parts->len; i-- > 0;) {
        const url_part_t *part = &g_array_index(parts, url_part_t, i);
        if (part->from_end < 0 && words_look_fixed(part->value))
            return writer_keep(writer, g_strdup(part->value));
    }
    return NULL;
}

static void read_body(har_t *self, const offers_t *offers, const har_entry_t *entry)
{
    const har_entry_t *last = har_last_hop(entry);
    const json_t *content = json_object_get(last->response, "content");
    const char *text =
        last->is_static || last->is_event_stream ? NULL : har_body_text(self->writer, content);
    source_t source = offers->source;
    if (text && !*text && json_number_value(json_object_get(content, "size")) > 0)
        builder_note(self->builder,
                     "some replies were saved without their bodies, so values in them "
                     "are sent as they were recorded");
    if (!text || !*text)
        return;
    json_t *document = har_parse_json(text);
    bool is_html = !document && strstr(har_text(content, "mimeType"), "html");
    if (document) {
        check_json(self, last, document, source);
        offers_from_json(offers, document);
        json_decref(document);
        return;
    }
    if (is_html && !entry->hop && sends_password(entry) && !asks_for_password(text))
        writer_add(self->writer, source.statements,
                   "%s:check(#%s:select(\"input[type=password]\") == 0, \"is logged in\")\n",
                   source.reply, source.reply);
    if (is_html)
        offers_from_page(offers, text, is_write(entry) && !sends_password(entry));
    offers_from_text(offers, text, writer_format(self->writer, "%s.text", source.reply), is_html);
}

void har_reply(har_t *self, const har_entry_t *entry, source_t source)
{
    const har_entry_t *last = har_last_hop(entry);
    if (entry->hop || entry->is_page)
        writer_add(self->writer, source.statements, "ends_at(u, %s, %s)\n", source.reply,
                   path_pattern(self, last->target));
    else if (entry->status / 100 == 3 && entry->status != 304)
        writer_add(self->writer, source.statements,
                   "%s:check(%s.headers.Location, \"redirects\")\n", source.reply, source.reply);
    offers_t offers = {self->supplies, self->writer, source, owner_of(self->writer, entry->target)};
    int number = 1;
    for (const har_entry_t *hop = entry; hop; hop = hop->hop) {
        har_fill_jar(self, hop);
        offer_headers(&offers, hop, number++);
    }
    if (!self->is_trial)
        read_body(self, &offers, entry);
    self->has_replies = true;
}
