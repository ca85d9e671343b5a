#include "worker/script/api/streams/messages.h"

#include <math.h>

#include "common/base/redact/redact.h"
#include "common/base/units.h"
#include "common/lua/json.h"
#include "common/protobuf/decode.h"
#include "worker/script/api/check.h"
#include "worker/streams/grpc/stream.h"
#include "worker/streams/websocket/frames.h"
#include "worker/streams/websocket/websocket.h"

enum { NOTED_BYTES = 2000 };

usec_t messages_time_at(lua_State *lua, int index, usec_t fallback)
{
    return lua_isnumber(lua, index) ? (usec_t)fmin(lua_tonumber(lua, index), (double)NEVER)
                                    : fallback;
}

void messages_note(runtime_t *runtime, lua_State *lua, const char *arrow, view_t bytes,
                   bool is_text, const protobuf_message_t *type)
{
    if (!runtime->config.hooks.note)
        return;
    g_autoptr(GString) json = g_string_new("");
    int top = lua_gettop(lua);
    if (type && protobuf_decode(lua, type, bytes, NULL) &&
        lua_json_encode(lua, top + 1, json, NULL)) {
        bytes = http_text_of(json);
        is_text = true;
    }
    lua_settop(lua, top);
    g_autofree char *shown = is_text && g_utf8_validate_len(bytes.data, bytes.length, NULL)
                                 ? redact_excerpt(bytes, NOTED_BYTES)
                                 : g_strdup(units_bytes((int64_t)bytes.length).text);
    runtime_note(runtime, NOTE_DETAIL, "%s %s", arrow, shown);
}

int messages_tell_failure(handle_t *handle, fiber_t *fiber, lua_State *lua, int value_count)
{
    const message_stream_t *stream = handle->stream;
    if (stream->failure == FAILURE_NONE || handle->has_told_failure)
        return value_count;
    handle->has_told_failure = true;
    fiber->failures++;
    fiber->user->had_failure = true;
    runtime_note(handle->runtime, NOTE_FAILURE, "%s: %s", failure_name(stream->failure),
                 stream->error);
    return fiber_ends_on_failure(fiber) ? fiber_end(fiber, lua, JOB_GAVE_UP) : value_count;
}

const char *messages_why_over(const message_stream_t *stream)
{
    return stream->error        ? stream->error
           : stream->has_opened ? "closed"
                                : "the stream did not open";
}

bool messages_has_expired(const handle_t *handle, usec_t deadline)
{
    usec_t now = deadline < NEVER ? handle_now(handle) : 0;
    return now >= deadline && loop_confirms_timeout(handle->runtime->config.loop, deadline, now);
}

/* (handle, code, reason) */
static int close_stream(lua_State *lua)
{
    fiber_t *fiber;
    handle_t *handle = handle_check(lua, &fiber);
    int code = lua_isnoneornil(lua, 2) ? 0 : (int)lua_tointeger(lua, 2);
    view_t reason = lua_isnoneornil(lua, 3) ? (view_t){0} : binding_string(lua, 3, "the reason");
    if (!lua_isnoneornil(lua, 2) &&
        (handle->stream->protocol != &websocket_protocol || !ws_is_close_code(code)))
        binding_raise(lua,
                      "only a WebSocket takes a close code, such as 1000, 1001 or 3000 to 4999");
    if (reason.length > WS_MAX_CONTROL_BYTES - 2 || (reason.data && !ws_is_utf8(reason)))
        binding_raise(lua, "the reason must be text of at most %d bytes", WS_MAX_CONTROL_BYTES - 2);
    handle->is_closed_by_script = true;
    handle_close(handle, code, reason);
    return messages_tell_failure(handle, fiber, lua, 0);
}

/* (handle, condition, label) gives whether it holds, and if not the message. One that never opened
 * gives nothing, and is not checked. */
static int check(lua_State *lua)
{
    fiber_t *fiber;
    handle_t *handle = handle_check(lua, &fiber);
    if (!handle->stream->has_opened)
        return 0;
    bool holds = check_holds(lua, handle->stream->row);
    lua_pushboolean(lua, holds);
    if (holds)
        return 1;
    lua_insert(lua, -2);
    message_stream_note_failure(handle->stream, FAILURE_CHECK, lua_tostring(lua, -1));
    runtime_note(handle->runtime, NOTE_FAILURE, "check: %s", lua_tostring(lua, -1));
    handle->has_told_failure = true;
    fiber->failures++;
    fiber->user->had_failure = true;
    return fiber_ends_on_failure(fiber) ? fiber_end(fiber, lua, JOB_GAVE_UP) : 2;
}

/* (handle) gives its error, whether it is open, how it ended and why, and gRPC's head and trailers.
 */
static int state(lua_State *lua)
{
    fiber_t *fiber;
    const handle_t *handle = handle_check(lua, &fiber);
    const message_stream_t *stream = handle->stream;
    fiber->user->had_failure |= stream->failure != FAILURE_NONE;
    lua_pushstring(lua, stream->error);
    lua_pushboolean(lua, stream->state == STREAM_OPEN);
    if (stream->state <= STREAM_OPEN)
        lua_pushnil(lua);
    else if (stream->status < STATUS_GRPC)
        lua_pushinteger(lua, stream->status);
    else
        lua_pushstring(lua, status_label(stream->status).text);
    lua_pushstring(lua, stream->reason);
    if (!handle->method)
        return 4;
    binding_push_view(lua, grpc_stream_head(stream));
    binding_push_view(lua, grpc_stream_trailers(stream));
    return 6;
}

static int give_up(lua_State *lua)
{
    return fiber_end(fiber_running(lua), lua, JOB_GAVE_UP);
}

static int raise_error(lua_State *lua)
{
    binding_raise(lua, "%s", lua_tostring(lua, 1));
}

const luaL_Reg message_functions[] = {{"close", close_stream}, {"check", check},
                                      {"state", state},        {"give_up", give_up},
                                      {"raise", raise_error},  {NULL, NULL}};
