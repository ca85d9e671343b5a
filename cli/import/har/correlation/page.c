#include "cli/import/har/correlation/page.h"

#include "cli/import/har/correlation/words.h"
#include "worker/script/html/document.h"
#include "worker/script/html/selector.h"

enum { MAX_ANCESTORS = 3, MAX_WORD = 100, MAX_NODES_BEFORE_BOX = 10 };

typedef struct {
    const offers_t *offers;
    document_t *document;
    size_t size;
    bool follows_write;
    GHashTable *sole_ids; /* a segment's name -> the one id that links have after it, or "" */
} page_t;

static bool is(const xmlNode *node, const char *name)
{
    return g_str_equal(node->name, name);
}

static const char *attribute_or_empty(const xmlNode *element, const char *name)
{
    const char *value = node_attribute(element, name);
    return value ? value : "";
}

/* The text of an element that holds nothing else; "" otherwise. The caller frees it. */
static char *own_text(const xmlNode *element)
{
    const xmlNode *only = element->children;
    bool is_text = only && !only->next && only->type == XML_TEXT_NODE;
    return g_strstrip(g_strdup(is_text ? (const char *)only->content : ""));
}

static bool is_word(const char *text)
{
    return g_ascii_isalpha(text[*text == '_']) && strlen(text) <= MAX_WORD &&
           !text[strspn(text, G_CSET_a_2_z G_CSET_A_2_Z G_CSET_DIGITS "-_")];
}

static const char *quote(lua_writer_t *writer, const char *text)
{
    if (is_word(text))
        return text;
    GString *quoted = g_string_new(text);
    g_string_replace(quoted, "\\", "\\\\", 0);
    g_string_replace(quoted, "'", "\\'", 0);
    return writer_format(writer, "'%s'", writer_keep(writer, g_string_free(quoted, FALSE)));
}

/* "#id" or ".class", if the element has one that another visit would too; else "". */
static const char *mark_of(lua_writer_t *writer, const xmlNode *element)
{
    const char *id = attribute_or_empty(element, "id");
    if (is_word(id) && words_look_fixed(id))
        return writer_format(writer, "#%s", id);
    g_auto(GStrv) classes = g_strsplit_set(attribute_or_empty(element, "class"), " \t\n", -1);
    for (char **class = classes; *class; class ++)
        if (is_word(*class) && words_look_fixed(*class))
            return writer_format(writer, ".%s", *class);
    return "";
}

static const char *step_of(lua_writer_t *writer, const xmlNode *element, const char *condition)
{
    const char *tag = is_word((const char *)element->name) ? (const char *)element->name : "*";
    const char *name = attribute_or_empty(element, "name");
    if (*name && !words_look_random(name))
        return writer_format(writer, "%s[name=%s]", tag, quote(writer, name));
    return writer_format(writer, "%s%s%s", tag, mark_of(writer, element), condition);
}

/* From 1 among the selector's matches; 0 if it is not among them. */
static int place_among(const page_t *self, const char *selector, const xmlNode *element)
{
    g_autofree char *xpath = supplies_spend(self->offers->supplies, self->size)
                                 ? selector_to_xpath(selector, true, NULL)
                                 : NULL;
    xmlXPathCompExpr *query = xpath ? document_compile(xpath, NULL) : NULL;
    const xmlXPathObject *found = query ? document_query(self->document, query, NULL) : NULL;
    xmlXPathFreeCompExpr(query);
    for (int i = 0; found && found->nodesetval && i < found->nodesetval->nodeNr; i++)
        if (found->nodesetval->nodeTab[i] == element)
            return i + 1;
    return 0;
}

/* Adds marked ancestors until the element is the first match. A link always gets one, since others
 * of its kind may come before it on another visit. Returns Lua, or NULL. */
static const char *locate(const page_t *self, const xmlNode *element, const char *attribute,
                          const char *condition)
{
    lua_writer_t *writer = self->offers->writer;
    const char *selector = step_of(writer, element, condition), *longer = selector;
    int place = place_among(self, selector, element), added = 0;
    bool needs_context = is(element, "a");
    for (const xmlNode *node = element->parent;
         node->type == XML_ELEMENT_NODE && added < MAX_ANCESTORS && place > 0 &&
         (place > 1 || needs_context);
         node = node->parent) {
        const char *mark = mark_of(writer, node);
        if (!*mark)
            continue;
        longer = writer_format(writer, "%s %s", mark, longer);
        added++;
        int better = place_among(self, longer, element);
        if (better < place || needs_context) {
            selector = longer;
            place = better;
        }
        needs_context = false;
    }
    g_autofree char *text = own_text(element);
    if (place > 1 && !words_look_generated(text) &&
        supplies_was_typed(self->offers->supplies, text)) {
        selector = writer_format(writer, "%s:contains(%s)", selector, quote(writer, text));
        place = place_among(self, selector, element);
    }
    return place == 0
               ? NULL
               : writer_format(writer, "from_page(u, %s, %s, %s%s)", self->offers->source.reply,
                               writer_string(writer, selector), writer_string(writer, attribute),
                               place > 1 ? writer_format(writer, ", %d", place) : "");
}

static void offer(const page_t *self, const offer_t *offer, const xmlNode *element,
                  const char *attribute)
{
    const offers_t *offers = self->offers;
    if (!supplies_want(offers->supplies, offer))
        return;
    bool is_data = g_str_has_prefix(attribute, "data-") && is_word(attribute);
    const char *lua = locate(self, element, attribute,
                             is_data ? writer_format(offers->writer, "[%s]", attribute) : "");
    if (lua)
        supplies_add(offers->supplies, offer, offers->source, lua);
}

static const char *link_attribute(const xmlNode *node)
{
    return is(node, "a") ? "href" : is(node, "form") ? "action" : is(node, "iframe") ? "src" : "";
}

static bool is_in_notice(const xmlNode *node)
{
    static const char *const words[] = {"success", "message", "alert", "flash", "notice", "status"};
    for (int up = 0; up <= MAX_ANCESTORS && node->type == XML_ELEMENT_NODE;
         up++, node = node->parent)
        for (size_t i = 0; i < G_N_ELEMENTS(words); i++)
            if (strstr(attribute_or_empty(node, "class"), words[i]) ||
                g_str_equal(attribute_or_empty(node, "role"), words[i]))
                return true;
    return false;
}

/* A link to a row that was there before keeps its id: by its place it might lead to another. */
static bool is_new(const page_t *self, const xmlNode *link, const url_part_t *part)
{
    g_autofree char *text = own_text(link);
    return words_look_random(part->value) ||
           (*text && supplies_was_typed(self->offers->supplies, text)) ||
           (self->follows_write &&
            (is_in_notice(link) ||
             g_strcmp0(g_hash_table_lookup(self->sole_ids, part->name), part->value) == 0));
}

/* The box that selects a row of a table sends the id of the row's link. */
static void alias_row(const page_t *self, const xmlNode *link, const url_part_t *part)
{
    const xmlNode *row = link->parent->parent;
    if (row->type != XML_ELEMENT_NODE || !is(row, "tr"))
        return;
    const xmlNode *node = row;
    for (int i = 0; i < MAX_NODES_BEFORE_BOX && node != link; i++, node = node_next(node, row))
        if (is(node, "input") && g_str_equal(attribute_or_empty(node, "value"), part->value))
            supplies_add_alias(self->offers->supplies, attribute_or_empty(node, "name"), part->name,
                               part->value);
}

static void offer_link(const page_t *self, const xmlNode *link, const char *attribute)
{
    const offers_t *offers = self->offers;
    g_autoptr(GArray) parts = url_parts(attribute_or_empty(link, attribute));
    for (guint i = 0; i < parts->len; i++) {
        const url_part_t *part = &g_array_index(parts, url_part_t, i);
        offer_t found = offer_of_part(part);
        found.is_one_of_many = true;
        bool is_token = part->from_end == 0 && words_look_generated(part->value);
        if (supplies_want(offers->supplies, &found) && (is_token || is_new(self, link, part))) {
            const char *mark =
                writer_format(offers->writer, part->from_end ? "%s/" : "%s=", part->name);
            const char *condition = strstr(attribute_or_empty(link, attribute), mark)
                                        ? writer_format(offers->writer, "[%s*=%s]", attribute,
                                                        quote(offers->writer, mark))
                                        : "";
            const char *lua = locate(self, link, attribute, condition);
            if (lua)
                supplies_add(offers->supplies, &found, offers->source,
                             offers_read_part(offers, part, lua));
        }
        alias_row(self, link, part);
    }
}

static void offer_element(const page_t *self, const xmlNode *element)
{
    const char *name = attribute_or_empty(element, "name");
    for (const xmlAttr *each = element->properties; each; each = each->next) {
        const char *attribute = (const char *)each->name,
                   *value = (const char *)each->children->content;
        if (g_str_equal(attribute, link_attribute(element))) {
            offer_link(self, element, attribute);
        } else if (g_str_has_prefix(attribute, "data-")) {
            offer(self, &(offer_t){attribute + strlen("data-"), value, .is_one_of_many = true},
                  element, attribute);
        } else if (g_str_equal(attribute, is(element, "meta") ? "content" : "value")) {
            bool is_hidden = g_ascii_strcasecmp(attribute_or_empty(element, "type"), "hidden") == 0;
            if (is_hidden || is(element, "meta") || words_look_random(value))
                offer(self, &(offer_t){name, value, .is_one_of_many = true, .is_field = is_hidden},
                      element, attribute);
        }
    }
    g_autofree char *text = own_text(element);
    const char *label = node_attribute(element, "id") ? "id" : "class";
    if (words_look_generated(text) && node_attribute(element, label) && !is(element, "a") &&
        !is(element, "option"))
        offer(self, &(offer_t){node_attribute(element, label), text, .is_one_of_many = true},
              element, "text");
}

static void count_ids(const page_t *self, const xmlNode *link)
{
    g_autoptr(GArray) parts = url_parts(attribute_or_empty(link, link_attribute(link)));
    for (guint i = 0; i < parts->len; i++) {
        const url_part_t *part = &g_array_index(parts, url_part_t, i);
        const char *known = g_hash_table_lookup(self->sole_ids, part->name);
        if (!words_look_fixed(part->value))
            g_hash_table_insert(
                self->sole_ids, g_strdup(part->name),
                g_strdup(!known || g_str_equal(known, part->value) ? part->value : ""));
    }
}

void offers_from_page(const offers_t *offers, const char *html, bool follows_write)
{
    g_autoptr(GHashTable) sole_ids = g_hash_table_new_full(g_str_hash, g_str_equal, g_free, g_free);
    page_t self = {offers, document_parse(view_of(html), false, NULL), strlen(html), follows_write,
                   sole_ids};
    const xmlNode *root = self.document ? document_root(self.document) : NULL;
    for (const xmlNode *node = root; follows_write && node; node = node_next(node, root))
        if (*link_attribute(node))
            count_ids(&self, node);
    for (const xmlNode *node = root; node; node = node_next(node, root))
        if (node->type == XML_ELEMENT_NODE)
            offer_element(&self, node);
    document_destroy(&self.document);
}
