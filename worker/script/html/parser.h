/* Splits HTML into tags and text by the rules of HTML5. libxml2's own parser follows HTML 4, and
 * takes many times as long. */
#pragma once

#include "worker/script/html/tree.h"

/* Any text is a page. It stops early only when the tree is full. */
tree_t *html_parse(view_t text);
