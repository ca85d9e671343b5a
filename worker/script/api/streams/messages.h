/* An open stream's state, for streams.lua, and what sending and receiving share. A function that
 * has to wait gives false and a number, and is then called again with that number. Times are
 * microseconds. */
#pragma once

#include <lauxlib.h>

#include "worker/script/api/streams/handle.h"

usec_t messages_time_at(lua_State *lua, int index, usec_t fallback);
bool messages_has_expired(const handle_t *handle, usec_t deadline);

/* Shows a message in `throng debug`. `type` is NULL unless it is protobuf. */
void messages_note(runtime_t *runtime, lua_State *lua, const char *arrow, view_t bytes,
                   bool is_text, const protobuf_message_t *type);

/* The job hears of a stream's failure once. Returns `value_count`, unless on_error ends the job. */
int messages_tell_failure(handle_t *handle, fiber_t *fiber, lua_State *lua, int value_count);

const char *messages_why_over(const message_stream_t *stream);

extern const luaL_Reg message_functions[];
