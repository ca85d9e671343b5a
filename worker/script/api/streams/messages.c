#include "worker/script/api/streams/messages.h"

#include <math.h>

#include "common/base/units.h"
#include "common/lua/json.h"
#include "common/protobuf/decode.h"
#include "worker/script/api/check.h"
#include "worker/script/api/http_reply.h"
#include "worker/script/api/regex.h"
#include "worker/script/api/streams/handle.h"
#include "worker/script/api/streams/rpc.h"
#include "worker/streams/grpc/stream.h"
#include "worker/streams/http_stream.h"
#include "worker/streams/websocket/frames.h"
#include "worker/streams/websocket/websocket.h"

/* A script that only sends gives the others a turn this often. */
enum { MAX_SENDS_IN_A_ROW = 64, EXAMPLE_BYTES = 1024, NOTED_BYTES = 2000 };

/* How long a timeout waits for an overloaded loop to see whether a message came in time. */
#define MAX_TIMEOUT_DELAY SECOND

static usec_t now_of(const handle_t *handle)
{
    return loop_now(handle->runtime->config.loop);
}

static usec_t time_at(lua_State *lua, int index, usec_t fallback)
{
    return lua_isnumber(lua, index) ? (usec_t)fmin(lua_tonumber(lua, index), (double)NEVER)
                                    : fallback;
}

static void note_message(const handle_t *handle, const char *arrow, view_t bytes, bool is_text)
{
    if (!handle->runtime->config.hooks.note)
        return;
    if (is_text && g_utf8_validate_len(bytes.data, bytes.length, NULL))
        runtime_note(handle->runtime, NOTE_DETAIL, "%s %.*s", arrow,
                     (int)MIN(bytes.length, NOTED_BYTES), bytes.data);
    else
        runtime_note(handle->runtime, NOTE_DETAIL, "%s %s", arrow,
                     units_bytes((int64_t)bytes.length).text);
}

/* The job hears of a stream's failure once. Returns `value_count`, unless on_error ends the job. */
static int tell_failure(handle_t *handle, fiber_t *fiber, lua_State *lua, int value_count)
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

static const char *why_over(const message_stream_t *stream)
{
    return stream->error        ? stream->error
           : stream->has_opened ? "closed"
                                : "the stream did not open";
}

/* (handle, reading) */
static int read_as(lua_State *lua)
{
    static const char *const readings[] = {"messages", "events", "lines", "chunks", NULL};
    fiber_t *fiber;
    message_stream_t *stream = handle_check(lua, &fiber)->stream;
    int reading = binding_key(lua, 2, "way to read", readings);
    if (stream->protocol != &http_stream_protocol)
        binding_raise(lua, "only u:stream gives %s; use messages", readings[reading]);
    if (!http_stream_read_as(stream, (http_reading_t)reading))
        binding_raise(lua, "this stream is being read in another way, so it has no %s",
                      readings[reading]);
    return 0;
}

/* Whether a timeout of the stream's own ends a silence. */
static bool limits_silence(const message_stream_t *stream)
{
    const stream_limits_t *limits = &stream->setup.limits;
    return limits->idle_timeout != NEVER || limits->total_timeout != NEVER ||
           (limits->first_message_timeout != NEVER && stream->received_at == 0);
}

/* (handle, options, is_call) gives match, the deadline, whether that is the script's own, and name.
 */
static int read_wait(lua_State *lua)
{
    enum { TIMEOUT, MATCH, NAME };
    static const char *const receive_keys[] = {"timeout", "match", NULL};
    static const char *const call_keys[] = {"timeout", "match", "name", NULL};
    fiber_t *fiber;
    handle_t *handle = handle_check(lua, &fiber);
    bool is_call = lua_toboolean(lua, 3), is_own = false;
    message_stream_catch_up(handle->stream);
    usec_t timeout = handle->runtime->config.settings->timeout;
    lua_settop(lua, 2);
    lua_settop(lua, 6);
    if (!lua_isnil(lua, 2) && !lua_istable(lua, 2))
        binding_raise_type(lua, 2, "the options", "a table");
    for (lua_pushnil(lua); lua_istable(lua, 2) && lua_next(lua, 2);) {
        int key = binding_key(lua, -2, "option", is_call ? call_keys : receive_keys);
        if (key == TIMEOUT)
            timeout = binding_duration(lua, -1, SECOND, "timeout");
        else if (key == NAME)
            binding_string(lua, -1, "name");
        else if (lua_type(lua, -1) != LUA_TSTRING && !lua_isfunction(lua, -1))
            binding_raise_type(lua, -1, "match", "a regex or a function");
        is_own |= key == TIMEOUT;
        lua_replace(lua, key == MATCH ? 3 : key == NAME ? 6 : 4);
    }
    lua_settop(lua, 6);
    bool is_limited = is_own || is_call || !limits_silence(handle->stream);
    lua_pushnumber(lua, (lua_Number)(is_limited ? now_of(handle) + timeout : 2 * NEVER));
    lua_replace(lua, 4);
    lua_pushboolean(lua, is_own);
    lua_replace(lua, 5);
    return 4;
}

static bool matches(const handle_t *handle, lua_State *lua, int regex, view_t data)
{
    if (lua_type(lua, regex) != LUA_TSTRING)
        return true;
    int top = lua_gettop(lua);
    regexes_push_match(handle->runtime->regexes, lua, data, regex);
    bool found = !lua_isnil(lua, top + 1);
    lua_settop(lua, top);
    return found;
}

static void set_text(lua_State *lua, const char *key, view_t text)
{
    if (!text.data)
        return;
    lua_pushlstring(lua, text.data, text.length);
    lua_setfield(lua, -2, key);
}

static void push_message(const handle_t *handle, lua_State *lua, const stream_message_t *message)
{
    lua_createtable(lua, 3, message->event.data ? 4 : 2);
    set_text(lua, "data", message->data);
    set_text(lua, "event", message->event);
    set_text(lua, "id", message->id);
    lua_pushnumber(lua,
                   (double)MAX(message->arrived_at - handle->stream->begun_at, 0) / MILLISECOND);
    lua_setfield(lua, -2, "time");
    if (message->is_binary && !handle->method) {
        lua_pushboolean(lua, true);
        lua_setfield(lua, -2, "binary");
    }
}

static recorder_row_t *row_of_call(const handle_t *handle, lua_State *lua, int name)
{
    return pending_samples_row(handle->runtime->pending_samples, handle->user->spec.group,
                               view_of(handle->stream->protocol->name), binding_view(lua, name));
}

static bool has_expired(const handle_t *handle, usec_t deadline)
{
    usec_t now = deadline < NEVER ? now_of(handle) : 0;
    return now >= deadline && (loop_seen_until(handle->runtime->config.loop) >= deadline ||
                               now >= deadline + MAX_TIMEOUT_DELAY);
}

/* (handle, after, match, deadline, sent_at, name) gives the first message after that serial which
 * matches, and its serial; or nil and why not. With a function to match, the message stays in the
 * inbox. The last two are a call's, which no earlier message answers. */
static int next_message(lua_State *lua)
{
    fiber_t *fiber;
    handle_t *handle = handle_check(lua, &fiber);
    message_stream_t *stream = handle->stream;
    uint64_t serial = (uint64_t)lua_tonumber(lua, 2);
    usec_t deadline = time_at(lua, 4, NEVER), sent_at = time_at(lua, 5, 0);
    for (const stream_message_t *message; (message = inbox_after(&stream->inbox, serial));) {
        serial = message->serial;
        if (message->arrived_at < sent_at - STAMPS_NOISE || !matches(handle, lua, 3, message->data))
            continue;
        push_message(handle, lua, message);
        lua_pushnumber(lua, (lua_Number)serial);
        if (!lua_isfunction(lua, 3)) {
            note_message(handle, "<", message->data, !message->is_binary);
            inbox_remove(&stream->inbox, serial);
        }
        return 2;
    }
    if (stream->state == STREAM_OPEN && !has_expired(handle, deadline)) {
        recorder_row_t *row = sent_at ? row_of_call(handle, lua, 6) : NULL;
        return handle_wait(handle, fiber, lua,
                           &(handle_wait_spec_t){deadline, (double)serial, row, sent_at});
    }
    lua_pushnil(lua);
    lua_pushstring(lua, stream->state == STREAM_OPEN ? "timeout" : why_over(stream));
    return sent_at ? 2 : tell_failure(handle, fiber, lua, 2);
}

/* (handle, serial) takes a message that a function has matched. False if another step was first. */
static int take_message(lua_State *lua)
{
    fiber_t *fiber;
    handle_t *handle = handle_check(lua, &fiber);
    uint64_t serial = (uint64_t)lua_tonumber(lua, 2);
    const stream_message_t *message = inbox_after(&handle->stream->inbox, serial - 1);
    bool is_there = message && message->serial == serial;
    if (is_there)
        note_message(handle, "<", message->data, !message->is_binary);
    inbox_remove(&handle->stream->inbox, serial);
    lua_pushboolean(lua, is_there);
    return 1;
}

/* (handle) fails a stream that a script has waited on for too long, and gives nil and why. */
static int fail_silence(lua_State *lua)
{
    fiber_t *fiber;
    handle_t *handle = handle_check(lua, &fiber);
    message_stream_fail(handle->stream, STATUS_BROKEN, FAILURE_TIMEOUT,
                        "timed out waiting for a message");
    lua_pushnil(lua);
    lua_pushstring(lua, why_over(handle->stream));
    return tell_failure(handle, fiber, lua, 2);
}

/* (handle, deadline) gives true once all that was sent has gone out, or the stream is over. */
static int drain(lua_State *lua)
{
    fiber_t *fiber;
    handle_t *handle = handle_check(lua, &fiber);
    message_stream_t *stream = handle->stream;
    if (stream->state == STREAM_OPEN && stream->protocol->send &&
        stream->protocol->is_congested(stream)) {
        usec_t deadline =
            time_at(lua, 2, now_of(handle) + handle->runtime->config.settings->timeout);
        if (!has_expired(handle, deadline))
            return handle_wait(handle, fiber, lua,
                               &(handle_wait_spec_t){deadline, (double)deadline, NULL, 0});
        message_stream_fail(stream, STATUS_BROKEN, FAILURE_TIMEOUT,
                            "timed out sending: the server is not reading");
    } else if (handle->sends_in_a_row >= MAX_SENDS_IN_A_ROW) {
        return handle_wait(handle, fiber, lua, &(handle_wait_spec_t){0, (double)NEVER, NULL, 0});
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
        lua_pushstring(lua, why_over(stream));
        return is_call ? 2 : tell_failure(handle, fiber, lua, 2);
    }
    note_message(handle, ">", payload, !is_binary);
    lua_pushnumber(lua, (lua_Number)stream->inbox.last_serial);
    lua_pushnumber(lua, is_call ? (lua_Number)now_of(handle) : 0);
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
    return tell_failure(handle, fiber, lua, 1);
}

/* (handle, name, sent_at, bytes sent, data, time) records a call as a request, and gives its reply.
 * With no answer there is no data. */
static int record_call(lua_State *lua)
{
    fiber_t *fiber;
    handle_t *handle = handle_check(lua, &fiber);
    const message_stream_t *stream = handle->stream;
    bool is_answered = lua_type(lua, 5) == LUA_TSTRING;
    usec_t ended_at = is_answered ? stream->begun_at + llround(lua_tonumber(lua, 6) * MILLISECOND)
                                  : now_of(handle);
    usec_t sent_at = time_at(lua, 3, ended_at), latency = MAX(ended_at - sent_at, 0);
    view_t data = is_answered ? binding_view(lua, 5) : (view_t){0};
    buffer_t body = {0};
    buffer_append(&body, (view_t){data.data, MIN(data.length, EXAMPLE_BYTES)});
    http_reply_t reply = {.status = handle->method ? STATUS_GRPC + GRPC_OK : STATUS_ANSWERED,
                          .body = &body,
                          .path = binding_view(lua, 2),
                          .started_at = sent_at,
                          .latency = latency,
                          .timings.of[TIMING_WAIT] = latency,
                          .unread = is_answered ? MAX(now_of(handle) - ended_at, 0) : 0,
                          .bytes_sent = (uint64_t)lua_tonumber(lua, 4),
                          .bytes_received = data.length};
    if (!is_answered) {
        bool is_open = stream->state == STREAM_OPEN;
        reply.status =
            handle->method && stream->status >= STATUS_GRPC && stream->status < STATUS_ANSWERED
                ? stream->status
                : 0;
        reply.failure = is_open           ? FAILURE_TIMEOUT
                        : stream->failure ? stream->failure
                                          : FAILURE_RESET;
        reply.message = is_open                                ? "timed out waiting for the answer"
                        : stream->has_opened && !stream->error ? "the stream ended with no answer"
                                                               : why_over(stream);
        handle->has_told_failure |= !is_open;
    }
    reply_push(lua, fiber, row_of_call(handle, lua, 2), &reply, true);
    buffer_release(&body);
    return !is_answered && fiber_ends_on_failure(fiber) ? fiber_end(fiber, lua, JOB_GAVE_UP) : 1;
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
    return tell_failure(handle, fiber, lua, 0);
}

/* (handle, condition, label) gives whether it holds, and if not the message. */
static int check(lua_State *lua)
{
    fiber_t *fiber;
    handle_t *handle = handle_check(lua, &fiber);
    bool holds = check_holds(lua);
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

static void push_view(lua_State *lua, view_t text)
{
    lua_pushlstring(lua, text.data, text.length);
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
    push_view(lua, grpc_stream_head(stream));
    push_view(lua, grpc_stream_trailers(stream));
    return 6;
}

/* (text, path...) gives whether it is JSON, and the value. */
static int decode_json(lua_State *lua)
{
    view_t text = binding_string(lua, 1, "a message's data");
    int count = lua_gettop(lua) - 1;
    reply_check_json_path(lua, count);
    bool is_json = count > 0 ? lua_json_decode_path(lua, text, 2, count, NULL)
                             : lua_json_decode(lua, text, NULL);
    lua_pushboolean(lua, is_json);
    lua_insert(lua, is_json ? -2 : -1);
    return is_json ? 2 : 1;
}

/* (handle, bytes) gives a gRPC stream's message, or nothing if the bytes are not one. */
static int decode_protobuf(lua_State *lua)
{
    fiber_t *fiber;
    const handle_t *handle = handle_check(lua, &fiber);
    return handle->method && protobuf_decode(lua, handle->method->output,
                                             binding_string(lua, 2, "a message's data"), NULL);
}

static int give_up(lua_State *lua)
{
    return fiber_end(fiber_running(lua), lua, JOB_GAVE_UP);
}

static int raise_error(lua_State *lua)
{
    binding_raise(lua, "%s", lua_tostring(lua, 1));
}

const luaL_Reg message_functions[] = {{"read_as", read_as},
                                      {"read_wait", read_wait},
                                      {"next", next_message},
                                      {"take", take_message},
                                      {"fail_silence", fail_silence},
                                      {"drain", drain},
                                      {"send", send_message},
                                      {"record_call", record_call},
                                      {"failure", tell_end},
                                      {"finish", finish},
                                      {"ping", ping},
                                      {"close", close_stream},
                                      {"check", check},
                                      {"state", state},
                                      {"decode_json", decode_json},
                                      {"decode_protobuf", decode_protobuf},
                                      {"give_up", give_up},
                                      {"raise", raise_error},
                                      {NULL, NULL}};
