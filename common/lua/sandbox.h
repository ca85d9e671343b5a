/* A Lua state that cannot block, leave its files, run for ever or eat the machine's memory. */
#pragma once

#include <lua.h>

#include "common/base/clock.h"
#include "common/base/error.h"

#define SANDBOX_TIME_LIMIT (3 * SECOND)

typedef struct sandbox sandbox_t;

sandbox_t *sandbox_new(size_t memory_limit);
void sandbox_destroy(sandbox_t **self);

lua_State *sandbox_state(const sandbox_t *self);

/* Pushes a string. That of lendable content takes no further memory, but counts all the same. */
void sandbox_push_content(sandbox_t *self, lua_State *thread, GBytes *content);

/* Bracket every entry into a script's code; pairs may nest. They cost a few stores. Code that
 * stays inside for too long, or passes the memory limit, gets an error with its file and line,
 * which no pcall can hold back. */
void sandbox_enter(sandbox_t *self);
void sandbox_leave(sandbox_t *self);

/* Raises or lowers the memory limit, as users come and go. */
void sandbox_allow_memory(sandbox_t *self, int64_t more_bytes);

/* Counts, towards the limit, memory outside the heap that Lua values keep alive. */
void sandbox_count_memory(sandbox_t *self, int64_t more_bytes);

/* Whether the memory limit was passed. The state is then fit only to be closed. */
bool sandbox_out_of_memory(const sandbox_t *self);

/* Sets the CPU time that one bracket may use. */
void sandbox_limit_time(sandbox_t *self, usec_t limit);

/* "file:line" of the innermost script function on a thread's stack, for g_free; or NULL. */
char *sandbox_where(lua_State *thread);

/* The error that `thread` died with, starting with "file:line: " if there is a place to name. Lua
 * itself names none when it is refused one huge block of memory. The caller frees it. */
char *sandbox_describe_error(const sandbox_t *self, lua_State *thread);

/* Whether a message starts with "file:line:". */
bool sandbox_names_place(const char *message);
