#include "cli/import/jmeter/element.h"

#include <libxml/parser.h>

enum { NODE_BYTES = 32, MAX_COPIED = ELEMENT_MAX_BYTES };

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

static element_t *new_element(const xmlNode *node, const element_t *parent)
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
    return self;
}

static void read_properties(element_t *self, xmlNode *node);

static GPtrArray *read_collection(xmlNode *node, const element_t *owner)
{
    GPtrArray *items = g_ptr_array_new_with_free_func(free_element);
    for (xmlNode *at = xmlFirstElementChild(node); at; at = xmlNextElementSibling(at)) {
        if (!is_enabled(at))
            continue;
        element_t *item = new_element(at, owner);
        if (is_tag(at, "elementProp")) {
            read_properties(item, at);
            g_hash_table_insert(item->texts, g_strdup("name"), attribute(at, "name"));
        } else if (is_tag(at, "collectionProp")) {
            g_hash_table_insert(item->lists, g_strdup(""), read_collection(at, item));
        } else {
            g_hash_table_insert(item->texts, g_strdup(""), adopt(xmlNodeGetContent(at)));
        }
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
    element_t *self = new_element(node, parent);
    g_hash_table_insert(self->texts, g_strdup("guiclass"), attribute(node, "guiclass"));
    read_properties(self, node);
    return self;
}

typedef struct {
    xmlNode *plan;
    size_t copied; /* what finding and copying modules has cost, in bytes */
    GError **error;
} reader_t;

static xmlNode *tree_of(xmlNode *node)
{
    xmlNode *next = xmlNextElementSibling(node);
    return is_tag(next, "hashTree") ? next : NULL;
}

/* The last element, enabled or not, that the names from `level` on lead to. */
static xmlNode *find_module(reader_t *self, xmlNode *parent, const GPtrArray *names, guint level)
{
    xmlNode *found = NULL;
    for (xmlNode *at = xmlFirstElementChild(tree_of(parent)); at; at = xmlNextElementSibling(at)) {
        g_autofree char *label = attribute(at, "testname");
        self->copied += 1 + strlen(label);
        if (is_tag(at, "hashTree") || is_tag(at, "ModuleController") ||
            strcmp(label, element_text(names->pdata[level], "")) != 0)
            continue;
        xmlNode *last = level + 1 == names->len ? at : find_module(self, at, names, level + 1);
        found = last ? last : found;
    }
    return found;
}

static size_t size_of(const xmlNode *node)
{
    size_t size = NODE_BYTES + (node->content ? strlen((const char *)node->content) : 0);
    for (const xmlAttr *at = node->type == XML_ELEMENT_NODE ? node->properties : NULL; at;
         at = at->next)
        size += at->children ? size_of(at->children) : 0;
    for (const xmlNode *at = node->children; at; at = at->next)
        size += size_of(at);
    return size;
}

static bool read_tree(reader_t *self, element_t *parent, xmlNode *tree, int depth);

/* A Module Controller gets a copy of what it names as a child. Its path starts above the plan. */
static bool copy_module(reader_t *self, element_t *controller, int depth)
{
    const GPtrArray *names = element_list(controller, "ModuleController.node_path");
    xmlNode *module = names->len > 2 ? find_module(self, self->plan, names, 2) : NULL;
    xmlNode *tree = module ? tree_of(module) : NULL;
    self->copied += tree ? size_of(module) + size_of(tree) : 0;
    if (self->copied > MAX_COPIED)
        return error_set(self->error, "%ld: too large once its modules are written out",
                         controller->line);
    if (!tree)
        return true;
    element_t *copy = read_element(module, controller);
    g_ptr_array_add(controller->children, copy);
    return read_tree(self, copy, tree, depth + 1);
}

/* In a hashTree, each element is followed by the hashTree of its children. */
static bool read_tree(reader_t *self, element_t *parent, xmlNode *tree, int depth)
{
    element_t *last = NULL;
    for (xmlNode *at = xmlFirstElementChild(tree); at; at = xmlNextElementSibling(at)) {
        if (depth > ELEMENT_MAX_DEPTH)
            return error_set(self->error, "%ld: elements are nested more than %d deep%s",
                             xmlGetLineNo(at), ELEMENT_MAX_DEPTH,
                             self->copied ? "; does a module call itself?" : "");
        if (!is_tag(at, "hashTree")) {
            last = is_enabled(at) ? read_element(at, parent) : NULL;
            if (last)
                g_ptr_array_add(parent->children, last);
            if (last && is_tag(at, "ModuleController") && !copy_module(self, last, depth))
                return false;
        } else if (!xmlPreviousElementSibling(at) && xmlFirstElementChild(at)) {
            return error_set(self->error, "%ld: this hashTree follows no element",
                             xmlGetLineNo(at));
        } else if (last && !read_tree(self, last, at, depth + 1)) {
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
    if (!read_tree(&(reader_t){.plan = node, .error = error}, plan, tree_of(node), 1))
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
    const char *package_end = strrchr(self->type, '.');
    return strcmp(package_end ? package_end + 1 : self->type, type) == 0;
}

bool element_is_among(const element_t *self, const char *const *types)
{
    while (*types && !element_is(self, *types))
        types++;
    return *types != NULL;
}

bool element_is_inside(const element_t *self, const element_t *ancestor)
{
    while (self && self != ancestor)
        self = self->parent;
    return self != NULL;
}

bool element_holds(const element_t *self, element_test_fn *test)
{
    for (guint i = 0; i < self->children->len; i++)
        if (test(self->children->pdata[i]) || element_holds(self->children->pdata[i], test))
            return true;
    return false;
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

const element_t *element_cell(const element_t *row, guint column)
{
    const GPtrArray *cells = element_list(row, "");
    return column < cells->len ? cells->pdata[column] : row;
}
