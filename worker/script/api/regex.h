/* Regular expressions for scripts: PCRE2, compiled once and bounded in the work they may do. */
#pragma once

#include <lua.h>

#include "common/base/view.h"

typedef struct patterns patterns_t;

/* Also sets throng.matches. */
patterns_t *patterns_new(lua_State *lua);
void patterns_destroy(patterns_t **self);

/* Pushes the groups of the first match of the regex at `index`, or the whole match if it has no
 * groups, or nil. Returns how many values that is. A bad or runaway regex raises an error. */
int patterns_push_match(patterns_t *self, lua_State *lua, view_t subject, int index);
