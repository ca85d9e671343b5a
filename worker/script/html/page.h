/* What scripts can ask of a page: selectors, XPath, its forms and its links.
 *
 * A tree is many times the size of its text, so only the last one is kept, and scripts get plain
 * tables. A page that is queried again after another has been is parsed again. */
#pragma once

#include <lua.h>

#include "worker/script/html/charset.h"

/* The metatable of the empty list from a search that found nothing, which fails a check. */
#define NO_MATCH_TYPE "throng.no_match"

typedef struct {
    view_t text, url;
    content_t content;
    uint64_t *serial; /* its owner keeps this between calls, and starts it at 0 */
} page_t;

/* These have the reply at index 1 and their argument at 2, and raise an error if that is wrong.
 * They push the result; or why the body cannot be read, and then return false. */
typedef bool page_query_fn(lua_State *lua, const page_t *page);
page_query_fn page_select, page_xpath, page_form, page_resolve;

/* Pushes u:submit. */
void page_push_submit(lua_State *lua);
