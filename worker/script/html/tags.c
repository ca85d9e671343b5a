#include "worker/script/html/tags.h"

#include <stdlib.h>
#include <string.h>

enum {
    SPECIAL = TAG_SPECIAL | TAG_HOLDS_ITEMS,
    BLOCK = TAG_BLOCK | SPECIAL,
    SCOPE = TAG_SCOPE | SPECIAL,
};

/* In the order of their names. */
static const tag_t TAGS[] = {
    {"a", TAG_ANCHOR, TAG_ANCHOR},
    {"address", TAG_BLOCK | TAG_SPECIAL, 0},
    {"area", TAG_VOID, 0},
    {"article", BLOCK, 0},
    {"aside", BLOCK, 0},
    {"base", TAG_VOID | TAG_METADATA, 0},
    {"blockquote", BLOCK, 0},
    {"body", TAG_STRUCTURE | SCOPE, 0},
    {"br", TAG_VOID, 0},
    {"button", TAG_BUTTON | SPECIAL, TAG_BUTTON},
    {"caption", TAG_CELL | SCOPE, TAG_CELL},
    {"center", BLOCK, 0},
    {"col", TAG_VOID, 0},
    {"colgroup", TAG_CELL | SCOPE, TAG_CELL},
    {"dd", BLOCK | TAG_TERM, TAG_TERM},
    {"details", BLOCK, 0},
    {"dialog", BLOCK, 0},
    {"div", TAG_BLOCK | TAG_SPECIAL, 0},
    {"dl", BLOCK, 0},
    {"dt", BLOCK | TAG_TERM, TAG_TERM},
    {"embed", TAG_VOID, 0},
    {"fieldset", BLOCK, 0},
    {"figcaption", BLOCK, 0},
    {"figure", BLOCK, 0},
    {"footer", BLOCK, 0},
    {"foreignobject", TAG_INTEGRATION | SCOPE, 0},
    {"form", BLOCK | TAG_FORM, 0},
    {"h1", BLOCK | TAG_HEADING, 0},
    {"h2", BLOCK | TAG_HEADING, 0},
    {"h3", BLOCK | TAG_HEADING, 0},
    {"h4", BLOCK | TAG_HEADING, 0},
    {"h5", BLOCK | TAG_HEADING, 0},
    {"h6", BLOCK | TAG_HEADING, 0},
    {"head", TAG_STRUCTURE | SCOPE, 0},
    {"header", BLOCK, 0},
    {"hgroup", BLOCK, 0},
    {"hr", BLOCK | TAG_VOID, 0},
    {"html", TAG_STRUCTURE | SCOPE, 0},
    {"iframe", TAG_RAW_TEXT, 0},
    {"img", TAG_VOID, 0},
    {"input", TAG_VOID, 0},
    {"li", BLOCK | TAG_ITEM, TAG_ITEM},
    {"link", TAG_VOID | TAG_METADATA, 0},
    {"main", BLOCK, 0},
    {"math", TAG_FOREIGN, 0},
    {"menu", BLOCK, 0},
    {"meta", TAG_VOID | TAG_METADATA, 0},
    {"nav", BLOCK, 0},
    {"noembed", TAG_RAW_TEXT, 0},
    {"noframes", TAG_RAW_TEXT, 0},
    {"noscript", TAG_METADATA | SPECIAL, 0},
    {"object", SCOPE, 0},
    {"ol", BLOCK | TAG_LIST, 0},
    {"optgroup", TAG_OPTION_GROUP, TAG_OPTION | TAG_OPTION_GROUP},
    {"option", TAG_OPTION, TAG_OPTION},
    {"p", TAG_BLOCK | TAG_SPECIAL | TAG_PARAGRAPH, 0},
    {"param", TAG_VOID, 0},
    {"pre", BLOCK | TAG_SKIPS_NEWLINE, 0},
    {"rp", TAG_RUBY_TEXT, TAG_RUBY_TEXT},
    {"rt", TAG_RUBY_TEXT, TAG_RUBY_TEXT},
    {"script", TAG_RAW_TEXT | TAG_METADATA, 0},
    {"section", BLOCK, 0},
    {"select", SPECIAL, 0},
    {"source", TAG_VOID, 0},
    {"style", TAG_RAW_TEXT | TAG_METADATA, 0},
    {"summary", BLOCK, 0},
    {"svg", TAG_FOREIGN, 0},
    {"table", TAG_TABLE | TAG_BLOCK | SCOPE, 0},
    {"tbody", TAG_SECTION | SPECIAL, TAG_CELL | TAG_ROW | TAG_SECTION},
    {"td", TAG_CELL | SCOPE, TAG_CELL},
    {"template", TAG_TEMPLATE | TAG_METADATA | SCOPE, 0},
    {"textarea", TAG_ESCAPED_TEXT | TAG_SKIPS_NEWLINE, 0},
    {"tfoot", TAG_SECTION | SPECIAL, TAG_CELL | TAG_ROW | TAG_SECTION},
    {"th", TAG_CELL | SCOPE, TAG_CELL},
    {"thead", TAG_SECTION | SPECIAL, TAG_CELL | TAG_ROW | TAG_SECTION},
    {"title", TAG_ESCAPED_TEXT | TAG_METADATA, 0},
    {"tr", TAG_ROW | SPECIAL, TAG_CELL | TAG_ROW},
    {"track", TAG_VOID, 0},
    {"ul", BLOCK | TAG_LIST, 0},
    {"wbr", TAG_VOID, 0},
};

static int compare_name(const void *name, const void *tag)
{
    const char *given = name, *known = ((const tag_t *)tag)->name;
    return *given != *known ? *given - *known : strcmp(given, known);
}

tag_t tag_named(const char *name)
{
    const tag_t *tag = bsearch(name, TAGS, sizeof TAGS / sizeof *TAGS, sizeof *TAGS, compare_name);
    return tag ? *tag : (tag_t){name, 0, 0};
}
