#include "worker/script/api/streams/receiving.h"

#include <math.h>

#include "common/lua/json.h"
#include "common/protobuf/decode.h"
#include "worker/script/api/http/reply.h"
#include "worker/script/api/regex.h"
#include "worker/script/api/streams/messages.h"
#include "worker/streams/grpc/wire.h"
#include "worker/streams/http_stream.h"

enum { EXAMPLE_BYTES = 1024 };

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

/* Whether the stream's options say how long it may now be silent. */
static bool allows_silence(const message_stream_t *stream)
{
    const stream_limits_t *limits = &stream->setup.limits;
    return limits->idle_timeout != NEVER ||
           (limits->first_message_timeout != NEVER && stream->received_at == 0);
}

/* Whether a timeout of the stream's own ends a silence. */
static bool limits_silence(const message_stream_t *stream)
{
    return allows_silence(stream) || stream->setup.limits.total_timeout != NEVER;
}

/* (handle, options, is_call) gives match, the deadline, whether that is the script's own, name, and
 * the time. */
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
    if (lua_type(lua, 3) == LUA_TSTRING)
        matches(handle, lua, 3, view_of("")); /* a bad regex is an error before any wait */
    if (!is_call && handle->method && !handle->method->client_streaming &&
        !handle->stream->has_finished && handle->stream->state == STREAM_OPEN)
        binding_raise(lua, "%s answers one message: give it that with s:send first",
                      handle->method->name);
    bool is_limited = is_own || is_call || !limits_silence(handle->stream);
    lua_pushnumber(lua, (lua_Number)(is_limited ? handle_now(handle) + timeout : 2 * NEVER));
    lua_replace(lua, 4);
    lua_pushboolean(lua, is_own);
    lua_replace(lua, 5);
    lua_pushnumber(lua, (lua_Number)handle_now(handle));
    return 5;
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

static void note_received(const handle_t *handle, lua_State *lua, const stream_message_t *message)
{
    messages_note(handle->runtime, lua, "<", message->data, !message->is_binary,
                  handle->method ? handle->method->output : NULL);
}

static recorder_row_t *row_of_call(const handle_t *handle, lua_State *lua, int name)
{
    return pending_samples_row(handle->runtime->pending_samples, handle->user->spec.group,
                               view_of(handle->stream->protocol->name), binding_view(lua, name));
}

/* (handle, after, match, deadline, begun_at, is_own, name) gives the first message after that
 * serial which matches, and its serial; or nil and why not. With a function to match, the message
 * stays in the inbox. Only a call has a name, and no earlier message answers it. */
static int next_message(lua_State *lua)
{
    fiber_t *fiber;
    handle_t *handle = handle_check(lua, &fiber);
    message_stream_t *stream = handle->stream;
    uint64_t serial = (uint64_t)lua_tonumber(lua, 2);
    usec_t deadline = messages_time_at(lua, 4, NEVER), begun_at = messages_time_at(lua, 5, 0);
    bool is_call = lua_isstring(lua, 7);
    usec_t sent_at = is_call ? begun_at : 0;
    for (const stream_message_t *message; (message = message_stream_after(stream, serial));) {
        serial = message->serial;
        if (message->arrived_at < sent_at - STAMPS_NOISE || !matches(handle, lua, 3, message->data))
            continue;
        push_message(handle, lua, message);
        lua_pushnumber(lua, (lua_Number)serial);
        if (!lua_isfunction(lua, 3)) {
            note_received(handle, lua, message);
            inbox_remove(&stream->inbox, serial);
        }
        return 2;
    }
    /* A message that did not match has put an end to first_message_timeout. */
    if (deadline >= NEVER && !limits_silence(stream))
        deadline = stream->received_at + handle->runtime->config.settings->timeout;
    if (stream->state == STREAM_OPEN && !messages_has_expired(handle, deadline)) {
        recorder_row_t *row = is_call ? row_of_call(handle, lua, 7) : NULL;
        bool is_untimed = !lua_toboolean(lua, 6) && !allows_silence(stream);
        return handle_wait(
            handle, fiber, lua,
            &(handle_wait_spec_t){deadline, (double)serial, begun_at, row, is_untimed});
    }
    lua_pushnil(lua);
    lua_pushstring(lua, stream->state == STREAM_OPEN ? "timeout" : messages_why_over(stream));
    return is_call ? 2 : messages_tell_failure(handle, fiber, lua, 2);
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
        note_received(handle, lua, message);
    inbox_remove(&handle->stream->inbox, serial);
    lua_pushboolean(lua, is_there);
    return 1;
}

/* (handle, begun_at) fails a stream that a script has waited on for too long, and gives nil and
 * why. */
static int fail_silence(lua_State *lua)
{
    fiber_t *fiber;
    handle_t *handle = handle_check(lua, &fiber);
    message_stream_fail(handle->stream, STATUS_BROKEN, FAILURE_TIMEOUT,
                        "timed out waiting for a message");
    handle_record_held(handle, fiber, messages_time_at(lua, 2, 0));
    lua_pushnil(lua);
    lua_pushstring(lua, messages_why_over(handle->stream));
    return messages_tell_failure(handle, fiber, lua, 2);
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
                                  : handle_now(handle);
    usec_t sent_at = messages_time_at(lua, 3, ended_at), latency = MAX(ended_at - sent_at, 0);
    view_t data = is_answered ? binding_view(lua, 5) : (view_t){0};
    buffer_t body = {0};
    buffer_append(&body, (view_t){data.data, MIN(data.length, EXAMPLE_BYTES)});
    http_reply_t reply = {.status = handle->method ? STATUS_GRPC + GRPC_OK : STATUS_ANSWERED,
                          .body = &body,
                          .path = binding_view(lua, 2),
                          .started_at = sent_at,
                          .latency = latency,
                          .timings.of[TIMING_WAIT] = latency,
                          .unread = is_answered ? MAX(handle_now(handle) - ended_at, 0) : 0,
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
                        : !stream->has_opened || stream->error ? messages_why_over(stream)
                        : lua_isnumber(lua, 3)                 ? "the stream ended with no answer"
                                               : "the server had closed the stream before the call";
        handle->has_told_failure |= !is_open;
    }
    reply_push(lua, fiber, row_of_call(handle, lua, 2), &reply, true);
    buffer_release(&body);
    return !is_answered && fiber_ends_on_failure(fiber) ? fiber_end(fiber, lua, JOB_GAVE_UP) : 1;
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

const luaL_Reg receiving_functions[] = {{"read_as", read_as},
                                        {"read_wait", read_wait},
                                        {"next", next_message},
                                        {"take", take_message},
                                        {"fail_silence", fail_silence},
                                        {"record_call", record_call},
                                        {"decode_json", decode_json},
                                        {"decode_protobuf", decode_protobuf},
                                        {NULL, NULL}};
