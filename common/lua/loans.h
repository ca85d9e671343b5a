/* Lua strings that are lendable content itself, and no copy of it. LuaJIT has no call for that, so
 * this is a layer over its allocator: asked for the string's block, it answers with the place where
 * the content already lies, and LuaJIT copies the content onto itself. */
#pragma once

#include <glib.h>
#include <lua.h>

typedef struct loans loans_t;

/* The caller then allocates with loans_allocate, in place of `allocate`. */
loans_t *loans_new(lua_Alloc allocate, void *heap);
void *loans_allocate(void *context, void *block, size_t old_size, size_t new_size);

/* As lua_pushlstring, which it falls back on if the content cannot be borrowed. */
void loans_push(loans_t *self, lua_State *lua, GBytes *content);

/* Closes the state too, whose allocator must be loans_allocate by then. */
void loans_close(loans_t **self, lua_State *lua);
