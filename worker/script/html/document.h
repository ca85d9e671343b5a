/* A page or an XML document, and queries of it. */
#pragma once

#include <libxml/xpath.h>

#include "common/base/error.h"
#include "common/base/view.h"

typedef struct document document_t;

/* The text is UTF-8, whatever it declares. Nothing outside it is read. An error is about the body.
 */
document_t *document_parse(view_t text, bool is_xml, GError **error);
void document_destroy(document_t **self);

xmlNode *document_root(const document_t *self);

xmlXPathCompExpr *document_compile(const char *xpath, GError **error);

/* The result lasts until the next query. In XML, a prefix means what the document says, and names
 * in a default namespace need none. */
const xmlXPathObject *document_query(document_t *self, xmlXPathCompExpr *query, GError **error);

/* The node after this one in the text, within `root`; or NULL. */
xmlNode *node_next(const xmlNode *node, const xmlNode *root);

/* The value of an HTML element's attribute, or NULL. */
const char *node_attribute(const xmlNode *element, const char *name);

/* The page's <base href>, or NULL. */
const char *document_base(const document_t *self);
