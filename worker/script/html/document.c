#include "worker/script/html/document.h"

#include <libxml/parser.h>
#include <libxml/xpathInternals.h>

#include "worker/script/html/parser.h"

/* A query cannot be interrupted, so this bounds it to a few seconds. */
enum { MAX_STEPS = 100 * 1000 * 1000 };

struct document {
    tree_t *tree; /* NULL for XML */
    xmlDoc *nodes;
    xmlXPathContext *context;
    xmlXPathObject *result;
};

xmlNode *node_next(const xmlNode *node, const xmlNode *root)
{
    if (node->children && (node == root || node->type == XML_ELEMENT_NODE))
        return node->children;
    while (node != root && !node->next)
        node = node->parent;
    return node == root ? NULL : node->next;
}

const char *node_attribute(const xmlNode *element, const char *name)
{
    for (const xmlAttr *each = element->properties; each; each = each->next)
        if (g_str_equal(each->name, name))
            return (const char *)each->children->content;
    return NULL;
}

/* libxml2 would otherwise print what it also leaves in the context. */
static void ignore_message(G_GNUC_UNUSED void *context, G_GNUC_UNUSED const char *format, ...)
{
}

static xmlXPathContext *new_context(xmlDoc *nodes)
{
    xmlSetGenericErrorFunc(NULL, ignore_message);
    return xmlXPathNewContext(nodes);
}

static const char *describe_error(const xmlXPathContext *context)
{
    switch (context->lastError.code - XML_XPATH_EXPRESSION_OK) {
    case XPATH_UNKNOWN_FUNC_ERROR:
        return "it calls a function that XPath 1.0 does not have";
    case XPATH_INVALID_ARITY:
    case XPATH_INVALID_TYPE:
        return "a function or operator is given the wrong arguments";
    case XPATH_OP_LIMIT_EXCEEDED:
        return "it takes too many steps on this body";
    default:
        return "it is not valid XPath 1.0";
    }
}

static xmlDoc *parse_xml(view_t text, GError **error)
{
    int options = XML_PARSE_NONET | XML_PARSE_NOERROR | XML_PARSE_NOWARNING | XML_PARSE_NOCDATA |
                  XML_PARSE_IGNORE_ENC | XML_PARSE_COMPACT;
    xmlDoc *nodes =
        xmlReadMemory(text.data, (int)MIN(text.length, INT_MAX), NULL, "UTF-8", options);
    if (!nodes) {
        error_set(error, "the body is not XML");
    } else if (nodes->intSubset && nodes->intSubset->entities) {
        error_set(error, "the body is XML that declares entities, which can expand without bound");
        g_clear_pointer(&nodes, xmlFreeDoc);
    }
    return nodes;
}

static void adopt_namespaces(const document_t *self)
{
    xmlNode *root = document_root(self);
    for (xmlNode *node = root; node; node = node_next(node, root)) {
        if (node->type != XML_ELEMENT_NODE)
            continue;
        for (const xmlNs *each = node->nsDef; each; each = each->next)
            if (each->prefix && !xmlXPathNsLookup(self->context, each->prefix))
                xmlXPathRegisterNs(self->context, each->prefix, each->href);
        if (node->ns && !node->ns->prefix)
            node->ns = NULL;
    }
}

document_t *document_parse(view_t text, bool is_xml, GError **error)
{
    document_t *self = g_new0(document_t, 1);
    if (is_xml)
        self->nodes = parse_xml(text, error);
    else if (tree_is_full(self->tree = html_parse(text)))
        error_set(error, "the page has over %d elements, attributes and texts", TREE_MAX_NODES);
    else
        self->nodes = tree_document(self->tree);
    if (!self->nodes) {
        document_destroy(&self);
        return NULL;
    }
    self->context = new_context(self->nodes);
    xmlXPathContextSetCache(self->context, 1, -1, 0);
    xmlXPathOrderDocElems(self->nodes);
    if (is_xml)
        adopt_namespaces(self);
    return self;
}

void document_destroy(document_t **self)
{
    document_t *document = g_steal_pointer(self);
    if (!document)
        return;
    xmlXPathFreeObject(document->result);
    xmlXPathFreeContext(document->context);
    if (!document->tree)
        xmlFreeDoc(document->nodes);
    tree_destroy(&document->tree);
    g_free(document);
}

xmlNode *document_root(const document_t *self)
{
    return xmlDocGetRootElement(self->nodes);
}

const char *document_base(const document_t *self)
{
    const xmlNode *head = self->tree ? document_root(self)->children : NULL;
    for (const xmlNode *node = head ? head->children : NULL; node; node = node->next)
        if (g_str_equal(node->name, "base") && node_attribute(node, "href"))
            return node_attribute(node, "href");
    return NULL;
}

xmlXPathCompExpr *document_compile(const char *xpath, GError **error)
{
    xmlXPathContext *context = new_context(NULL);
    xmlXPathCompExpr *query = xmlXPathCtxtCompile(context, (const xmlChar *)xpath);
    if (!query)
        error_set(error, "%s", describe_error(context));
    xmlXPathFreeContext(context);
    return query;
}

const xmlXPathObject *document_query(document_t *self, xmlXPathCompExpr *query, GError **error)
{
    static const xmlXPathObject nothing = {.type = XPATH_NODESET};
    xmlXPathContext *context = self->context;
    xmlXPathFreeObject(self->result);
    xmlResetError(&context->lastError);
    context->node = (xmlNode *)self->nodes;
    context->opLimit = MAX_STEPS;
    context->opCount = 0;
    self->result = xmlXPathCompiledEval(query, context);
    if (self->result)
        return self->result;
    /* An error page lacks the prefix of the document that was hoped for. */
    if (context->lastError.code == XML_XPATH_UNDEF_PREFIX_ERROR)
        return &nothing;
    error_set(error, "%s", describe_error(context));
    return NULL;
}
