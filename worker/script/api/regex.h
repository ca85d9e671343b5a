/* Regular expressions for scripts: PCRE2, compiled once and bounded in the work they may do. */
#pragma once

#include <lua.h>

#include "common/base/view.h"

typedef struct regexes regexes_t;

/* Also sets throng.matches. */
regexes_t *regexes_new(lua_State *lua);
void regexes_destroy(regexes_t **self);

/* Pushes the groups of the first match of the regex at `index`, or the whole match if it has no
 * groups, or nil. Returns how many values that is. A bad or runaway regex raises an error. */
int regexes_push_match(regexes_t *self, lua_State *lua, view_t subject, int index);
