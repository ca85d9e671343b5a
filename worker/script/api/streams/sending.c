#include "worker/script/api/streams/sending.h"

#include "common/lua/json.h"
#include "worker/script/api/streams/messages.h"
#include "worker/script/api/streams/rpc.h"
#include "worker/streams/websocket/frames.h"
#include "worker/streams/websocket/websocket.h"

/* A script that only sends gives the others a turn this often. */
enum { MAX_SENDS_IN_A_ROW = 64 };

/* (handle, deadline) gives true once all that was sent has gone out, or the stream is over. */
static int drain(lua_State *lua)
{
    fiber_t *fiber;
    handle_t *handle = handle_check(lua, &fiber);
    message_stream_t *stream = handle->stream;
    if (stream->state == STREAM_OPEN && stream->protocol->send &&
        stream->protocol->is_congested(stream)) {
        usec_t deadline = messages_time_at(lua, 2, 0);
        usec_t timeout = handle->runtime->config.settings->timeout;
        if (deadline == 0)
            deadline = handle_now(handle) + timeout;
        if (!messages_has_expired(handle, deadline))
            return handle_wait(handle, fiber, lua,
                               &(handle_wait_spec_t){.deadline = deadline,
                                                     .resume = (double)deadline,
                                                     .begun_at = deadline - timeout});
        message_stream_fail(stream, STATUS_BROKEN, FAILURE_TIMEOUT,
                            "timed out sending: the server is not reading");
        handle_record_held(handle, fiber, deadline - timeout);
    } else if (handle->sends_in_a_row >= MAX_SENDS_IN_A_ROW) {
        return handle_wait(handle, fiber, lua,
                           &(handle_wait_spec_t){.begun_at = handle_now(handle)});
    }
    lua_pushboolean(lua, true);
    return 1;
}

static view_t read_payload(const handle_t *handle, lua_State *lua, bool *is_binary)
{
    enum { TEXT, BINARY, JSON };
    static const char *const keys[] = {"text", "binary", "json", NULL};
    request_args_t *request = handle->runtime->request;
    *is_binary = handle->method != NULL;
    if (handle->method)
        return rpc_encode(request, lua, 2, handle->method);
    if (!lua_istable(lua, 2))
        return binding_string(lua, 2, "a message");
    lua_pushnil(lua);
    if (!lua_next(lua, 2))
        binding_raise(lua, "a message is text, { json = value } or { binary = bytes }");
    int key = binding_key(lua, -2, "key of a message", keys), value = lua_gettop(lua);
    lua_pushvalue(lua, value - 1);
    if (lua_next(lua, 2))
        binding_raise(lua, "a message has one of text, binary and json");
    *is_binary = key == BINARY;
    if (key != JSON)
        return binding_string(lua, value, keys[key]);
    GError *error = NULL;
    if (!lua_json_encode(lua, value, g_string_truncate(request->body, 0), &error))
        binding_raise_error(lua, error);
    return http_text_of(request->body);
}

static void check_can_send(const handle_t *handle, lua_State *lua)
{
    if (!handle->stream->protocol->send)
        binding_raise(lua,
                      "a streamed reply only receives; give u:stream a body, or use u:websocket");
    if (handle->is_closed_by_script)
        binding_raise(lua, "the script has closed this stream");
    if (handle->is_closed_for_user)
        binding_raise(lua, "same_user = false has closed this stream; open one in each iteration");
}

static void finish_sending(message_stream_t *stream)
{
    if (stream->state == STREAM_OPEN && !stream->has_finished)
        stream->protocol->finish(stream);
    stream->has_finished = true;
}

/* (handle, message, is_call) gives the inbox's last serial, the time and the size; or nil and why.
 */
static int send_message(lua_State *lua)
{
    fiber_t *fiber;
    handle_t *handle = handle_check(lua, &fiber);
    message_stream_t *stream = handle->stream;
    bool is_call = lua_toboolean(lua, 3), is_binary;
    check_can_send(handle, lua);
    bool takes_one = handle->method && !handle->method->client_streaming;
    if (stream->has_finished)
        binding_raise(lua, takes_one ? "this method takes one message"
                                     : "the script has finished sending");
    view_t payload = read_payload(handle, lua, &is_binary);
    if (stream->protocol == &websocket_protocol && !is_binary && !ws_is_utf8(payload))
        binding_raise(lua, "a WebSocket's text must be UTF-8; send { binary = bytes }");
    if (stream->state != STREAM_OPEN) {
        if (!is_call)
            message_stream_note_failure(
                stream, FAILURE_RESET,
                "the server had closed the stream when a message was to be sent");
        lua_pushnil(lua);
        lua_pushstring(lua, messages_why_over(stream));
        return is_call ? 2 : messages_tell_failure(handle, fiber, lua, 2);
    }
    messages_note(handle->runtime, lua, ">", payload, !is_binary,
                  handle->method ? handle->method->input : NULL);
    lua_pushnumber(lua, (lua_Number)stream->inbox.last_serial);
    lua_pushnumber(lua, is_call ? (lua_Number)handle_now(handle) : 0);
    lua_pushnumber(lua, (lua_Number)payload.length);
    message_stream_send(stream, payload, is_binary);
    if (takes_one)
        finish_sending(stream);
    handle->sends_in_a_row++;
    fiber->user->iteration.sent = true;
    return 3;
}

/* (handle) gives why it ended, if that was a failure. */
static int tell_end(lua_State *lua)
{
    fiber_t *fiber;
    handle_t *handle = handle_check(lua, &fiber);
    if (handle->stream->state == STREAM_OPEN)
        return 0;
    lua_pushstring(lua, handle->stream->error);
    return messages_tell_failure(handle, fiber, lua, 1);
}

/* (handle) */
static int finish(lua_State *lua)
{
    fiber_t *fiber;
    handle_t *handle = handle_check(lua, &fiber);
    check_can_send(handle, lua);
    if (!handle->stream->protocol->finish)
        binding_raise(lua, "a WebSocket has no finish; use close");
    finish_sending(handle->stream);
    return 0;
}

/* (handle, payload) */
static int ping(lua_State *lua)
{
    fiber_t *fiber;
    handle_t *handle = handle_check(lua, &fiber);
    view_t payload =
        lua_isnoneornil(lua, 2) ? view_of("") : binding_string(lua, 2, "a ping's data");
    if (handle->stream->protocol != &websocket_protocol || payload.length > WS_MAX_CONTROL_BYTES)
        binding_raise(lua, "a ping goes on a WebSocket, and holds at most %d bytes",
                      WS_MAX_CONTROL_BYTES);
    if (handle->stream->state == STREAM_OPEN)
        websocket_ping(handle->stream, payload);
    handle->sends_in_a_row++;
    return 0;
}

const luaL_Reg sending_functions[] = {{"drain", drain},      {"send", send_message},
                                      {"failure", tell_end}, {"finish", finish},
                                      {"ping", ping},        {NULL, NULL}};
