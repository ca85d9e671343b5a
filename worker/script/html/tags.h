/* What HTML's parsing rules say about each element. */
#pragma once

#include <stdint.h>

enum {
    TAG_VOID = 1 << 0,
    TAG_RAW_TEXT = 1 << 1,     /* it holds no tags and no references */
    TAG_ESCAPED_TEXT = 1 << 2, /* it holds references, but no tags */
    TAG_SKIPS_NEWLINE = 1 << 3,
    TAG_METADATA = 1 << 4, /* it goes into the head, until the body has begun */
    TAG_BLOCK = 1 << 5,    /* it ends a paragraph */
    TAG_SPECIAL = 1 << 6,  /* an inline element's end tag does not reach past it */
    TAG_SCOPE = 1 << 7,    /* only a table's own tags do */
    TAG_STRUCTURE = 1 << 8,
    TAG_FOREIGN = 1 << 9,
    TAG_INTEGRATION = 1 << 10, /* it holds HTML within SVG */

    /* The elements that some tag ends. */
    TAG_PARAGRAPH = 1 << 11,
    TAG_HEADING = 1 << 12,
    TAG_ITEM = 1 << 13,
    TAG_TERM = 1 << 14,
    TAG_OPTION = 1 << 15,
    TAG_OPTION_GROUP = 1 << 16,
    TAG_ANCHOR = 1 << 17,
    TAG_BUTTON = 1 << 18,
    TAG_RUBY_TEXT = 1 << 19,
    TAG_CELL = 1 << 20,
    TAG_ROW = 1 << 21,
    TAG_SECTION = 1 << 22,
    TAG_TABLE = 1 << 23,
    TAG_FORM = 1 << 24,
    TAG_TEMPLATE = 1 << 25,
    TAG_LIST = 1 << 26,
    TAG_HOLDS_ITEMS = 1 << 27, /* a list item does not end another that is outside it */
};

typedef struct {
    const char *name;
    uint32_t flags;
    uint32_t ends; /* open elements that its start tag ends */
} tag_t;

/* `name` is in lower case. An element with no rules of its own gets no flags. */
tag_t tag_named(const char *name);
