/* Builds a page's tree from its tags, supplying those that HTML lets authors leave out. Unlike a
 * browser, it moves nothing that is misplaced, and reopens no formatting element.
 *
 * The nodes are libxml2's, for its XPath to read, but they lie in a few pooled blocks. */
#pragma once

#include <libxml/tree.h>

#include "worker/net/buffer.h"
#include "worker/script/html/tags.h"

enum { TREE_MAX_NODES = 2000000 };

typedef struct tree tree_t;

tree_t *tree_new(void);
void tree_destroy(tree_t **self);

xmlDoc *tree_document(tree_t *self);

/* Whether it has passed the limit on nodes, which attributes count towards. */
bool tree_is_full(const tree_t *self);

/* Memory that lasts as long as the tree. The strings given to the functions below must too. */
void *tree_allocate(tree_t *self, size_t size);

/* An element to give attributes to, and then to start. Of two with one name, the first counts. */
xmlNode *tree_new_element(tree_t *self, const char *name);
void tree_add_attribute(tree_t *self, xmlNode *element, const char *name, const char *value);

/* Returns its tag's flags as they hold in that place. */
uint32_t tree_start(tree_t *self, xmlNode *element, bool closes_itself);
void tree_end(tree_t *self, const char *name);
void tree_add_text(tree_t *self, const char *text);

/* Whether the current element is within SVG or MathML. */
bool tree_is_in_foreign(const tree_t *self);
