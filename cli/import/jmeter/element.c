#include "cli/import/jmeter/element.h"

#include <libxml/parser.h>

static void free_element(void *element)
{
    element_destroy((element_t **)&element);
}

void element_destroy(element_t **self)
{
    if (!*self)
        return;
    g_free((*self)->type);
    g_free((*self)->label);
    g_ptr_array_unref((*self)->children);
    g_hash_table_unref((*self)->texts);
    g_hash_table_unref((*self)->lists);
    g_clear_pointer(self, g_free);
}

static bool is_tag(const xmlNode *node, const char *tag)
{
    return node && strcmp((const char *)node->name, tag) == 0;
}

static char *adopt(xmlChar *text)
{
    char *copy = g_strdup(text ? (char *)text : "");
    xmlFree(text);
    return copy;
}

static char *attribute(const xmlNode *node, const char *name)
{
    return adopt(xmlGetProp(node, (const xmlChar *)name));
}

static bool is_enabled(const xmlNode *node)
{
    g_autofree char *enabled = attribute(node, "enabled");
    return g_ascii_strcasecmp(enabled, "false") != 0;
}

static element_t *read_element(xmlNode *node, const element_t *parent);

static GPtrArray *read_collection(xmlNode *node, const element_t *owner)
{
    GPtrArray *items = g_ptr_array_new_with_free_func(free_element);
    for (xmlNode *at = xmlFirstElementChild(node); at; at = xmlNextElementSibling(at)) {
        if (!is_enabled(at))
            continue;
        element_t *item = read_element(at, owner);
        if (is_tag(at, "elementProp"))
            g_hash_table_insert(item->texts, g_strdup("name"), attribute(at, "name"));
        else if (!xmlFirstElementChild(at))
            g_hash_table_insert(item->texts, g_strdup(""), adopt(xmlNodeGetContent(at)));
        g_ptr_array_add(items, item);
    }
    return items;
}

static void read_properties(element_t *self, xmlNode *node)
{
    for (xmlNode *at = xmlFirstElementChild(node); at; at = xmlNextElementSibling(at)) {
        xmlNode *first = xmlFirstElementChild(at);
        if (is_tag(at, "elementProp"))
            read_properties(self, at);
        else if (is_tag(at, "collectionProp"))
            g_hash_table_insert(self->lists, attribute(at, "name"), read_collection(at, self));
        else if (is_tag(first, "name"))
            g_hash_table_insert(self->texts, adopt(xmlNodeGetContent(first)),
                                adopt(xmlNodeGetContent(xmlNextElementSibling(first))));
        else
            g_hash_table_insert(self->texts, attribute(at, "name"), adopt(xmlNodeGetContent(at)));
    }
}

static element_t *read_element(xmlNode *node, const element_t *parent)
{
    element_t *self = g_new(element_t, 1);
    *self = (element_t){
        .type = g_strdup((const char *)node->name),
        .label = attribute(node, "testname"),
        .line = xmlGetLineNo(node),
        .parent = parent,
        .children = g_ptr_array_new_with_free_func(free_element),
        .texts = g_hash_table_new_full(g_str_hash, g_str_equal, g_free, g_free),
        .lists = g_hash_table_new_full(g_str_hash, g_str_equal, g_free,
                                       (GDestroyNotify)g_ptr_array_unref),
    };
    g_hash_table_insert(self->texts, g_strdup("guiclass"), attribute(node, "guiclass"));
    read_properties(self, node);
    return self;
}

/* In a hashTree, each element is followed by the hashTree of its children. */
static bool read_tree(element_t *parent, xmlNode *tree, int depth, GError **error)
{
    element_t *last = NULL;
    for (xmlNode *at = xmlFirstElementChild(tree); at; at = xmlNextElementSibling(at)) {
        if (depth > ELEMENT_MAX_DEPTH)
            return error_set(error, "%ld: elements are nested more than %d deep", xmlGetLineNo(at),
                             ELEMENT_MAX_DEPTH);
        if (!is_tag(at, "hashTree")) {
            last = is_enabled(at) ? read_element(at, parent) : NULL;
            if (last)
                g_ptr_array_add(parent->children, last);
        } else if (!xmlPreviousElementSibling(at) && xmlFirstElementChild(at)) {
            return error_set(error, "%ld: this hashTree follows no element", xmlGetLineNo(at));
        } else if (last && !read_tree(last, at, depth + 1, error)) {
            return false;
        }
    }
    return true;
}

static element_t *read_plan(xmlNode *root, GError **error)
{
    xmlNode *node = xmlFirstElementChild(xmlFirstElementChild(root));
    long line = xmlGetLineNo(root);
    if (!is_tag(root, "jmeterTestPlan")) {
        error_set(error, "%ld: not a JMeter plan: it starts with <%s>, not <jmeterTestPlan>", line,
                  root->name);
        return NULL;
    }
    if (!is_tag(node, "TestPlan") || !is_enabled(node)) {
        error_set(error, "%ld: there is no enabled TestPlan; is this a fragment of a plan?", line);
        return NULL;
    }
    element_t *plan = read_element(node, NULL);
    if (!read_tree(plan, xmlNextElementSibling(node), 1, error))
        element_destroy(&plan);
    return plan;
}

/* Stops before any entity is declared. */
static void refuse_doctype(void *context, const xmlChar *name G_GNUC_UNUSED,
                           const xmlChar *public_id G_GNUC_UNUSED,
                           const xmlChar *system_id G_GNUC_UNUSED)
{
    xmlParserCtxt *parser = context;
    GError **failure = parser->_private;
    if (!*failure)
        error_set(failure, "%d: not a JMeter plan: it has a DOCTYPE, and entities are never read",
                  parser->input->line);
    xmlStopParser(parser);
}

static void keep_first_error(void *context, const xmlError *error)
{
    GError **failure = context;
    if (*failure || error->level < XML_ERR_FATAL)
        return;
    g_autofree char *message = g_strndup(error->message, strcspn(error->message, "\n"));
    error_set(failure, "%d: the XML is damaged or cut short: %s", MAX(error->line, 1), message);
}

element_t *element_parse(view_t xml, const char *path, GError **error)
{
    if (xml.length > ELEMENT_MAX_BYTES) {
        error_set(error, "%s: too large: a plan may have %d MB", path, ELEMENT_MAX_BYTES >> 20);
        return NULL;
    }
    GError *failure = NULL;
    xmlParserCtxt *parser = xmlNewParserCtxt();
    parser->_private = &failure;
    parser->sax->internalSubset = refuse_doctype;
    xmlSetStructuredErrorFunc(&failure, (xmlStructuredErrorFunc)keep_first_error);
    xmlDoc *document = xmlCtxtReadMemory(parser, xml.data, (int)xml.length, NULL, NULL,
                                         XML_PARSE_NONET | XML_PARSE_BIG_LINES);
    xmlSetStructuredErrorFunc(NULL, NULL);
    if (!failure && !xmlDocGetRootElement(document))
        error_set(&failure, "1: the XML cannot be read");
    element_t *plan = failure ? NULL : read_plan(xmlDocGetRootElement(document), &failure);
    xmlFreeDoc(document);
    xmlFreeParserCtxt(parser);
    if (failure)
        g_propagate_prefixed_error(error, failure, "%s:", path);
    return plan;
}

bool element_is(const element_t *self, const char *type)
{
    return strcmp(self->type, type) == 0;
}

const char *element_text(const element_t *self, const char *name)
{
    const char *text = g_hash_table_lookup(self->texts, name);
    return text ? text : "";
}

bool element_flag(const element_t *self, const char *name, bool absent)
{
    const char *text = element_text(self, name);
    return *text ? g_ascii_strcasecmp(text, "true") == 0 : absent;
}

const GPtrArray *element_list(const element_t *self, const char *name)
{
    static const GPtrArray none;
    const GPtrArray *list = g_hash_table_lookup(self->lists, name);
    return list ? list : &none;
}
