/* The fields and methods of `r`. */
#include <math.h>

#include "common/lua/json.h"
#include "worker/script/api/check.h"
#include "worker/script/api/http/reply_internal.h"
#include "worker/script/api/regex.h"
#include "worker/script/html/page.h"
#include "worker/script/users/binding.h"

/* The upvalues of __index. MEMBERS has each method's function and each field's number. */
#define MEMBERS lua_upvalueindex(2)

/* Making a shorter body a string again costs less than a table to remember it in. */
enum { MIN_CACHED_BODY = 2048 };

/* Those before JSON are fields, and those from ERROR on are remembered once they are made. */
enum {
    STATUS,
    OK,
    HEAD,
    STATUS_LINE,
    URL,
    TIME,
    TIMINGS,
    SIZE,
    ERROR,
    BODY,
    TEXT,
    HEADERS,
    REDIRECTS,
    JSON
};
static const char *const MEMBER_NAMES[] = {
    "status", "ok",     "head",  "status_line", "url",     "time",      "timings",
    "size",   "error",  "body",  "text",        "headers", "redirects", "json",
    "match",  "select", "xpath", "form",        "resolve", "check",     NULL};

/* The functions below have the reply at index 1. */
static bool push_cached(lua_State *lua, const reply_t *self, int member)
{
    if (!self->has_cache)
        return false;
    lua_getfenv(lua, 1);
    lua_rawgeti(lua, -1, member - ERROR);
    return !lua_isnil(lua, -1);
}

/* Remembers the value on top of the stack, and leaves it there. */
static void cache(lua_State *lua, reply_t *self, int member)
{
    if (!self->has_cache) {
        lua_createtable(lua, JSON - ERROR, 0);
        lua_setfenv(lua, 1);
        self->has_cache = true;
    }
    lua_getfenv(lua, 1);
    lua_pushvalue(lua, -2);
    lua_rawseti(lua, -2, member - ERROR);
    lua_pop(lua, 1);
}

/* Fails the request with the message on top of the stack. One that has failed counts once. */
static void fail(lua_State *lua, reply_t *self, fiber_t *fiber, failure_t kind)
{
    runtime_t *runtime = fiber->user->runtime;
    fiber->failures++;
    fiber->user->had_failure = true;
    if (reply_has_failed(self)) {
        runtime_note(runtime, NOTE_DETAIL, "and then: %s", lua_tostring(lua, -1));
        return;
    }
    runtime_note(runtime, NOTE_FAILURE, "%s: %s", failure_name(kind), lua_tostring(lua, -1));
    cache(lua, self, ERROR);
    pending_samples_fail(runtime->pending_samples, &self->ref, kind, lua_tostring(lua, -1));
}

/* False if decoding the body has failed the request. */
static bool prepare_body(lua_State *lua, reply_t *self)
{
    if (self->awaits_reading) {
        fiber_t *fiber = fiber_running(lua);
        self->awaits_reading = false;
        bodies_note_read(fiber->user->runtime->bodies, self->ref.row);
        const char *failure =
            self->body.encoding != HTTP_IDENTITY ? reply_decode(self, fiber->user) : NULL;
        if (failure) {
            lua_pushstring(lua, failure);
            fail(lua, self, fiber, FAILURE_PROTOCOL);
            lua_pop(lua, 1);
            return false;
        }
    }
    if (self->body.cut)
        binding_raise(lua,
                      "the decoded body is longer than the %zu bytes kept; raise the request's "
                      "max_body",
                      self->body.limit);
    return true;
}

/* Applies on_error to a request that has just failed, or else returns the values on the stack. */
static int go_on_after_failure(lua_State *lua, int value_count)
{
    fiber_t *fiber = fiber_running(lua);
    return fiber_ends_on_failure(fiber) ? fiber_end(fiber, lua, JOB_GAVE_UP) : value_count;
}

static void push_milliseconds(lua_State *lua, usec_t duration)
{
    lua_pushnumber(lua, (double)duration / MILLISECOND);
}

static void push_timings(lua_State *lua, const timings_t *timings)
{
    lua_createtable(lua, 0, TIMING_COUNT);
    for (size_t i = 0; i < TIMING_COUNT; i++) {
        push_milliseconds(lua, timings->of[i]);
        lua_setfield(lua, -2, timing_names[i]);
    }
}

/* Once a long body is a string, that serves in place of its buffer. */
static int push_body(lua_State *lua, reply_t *self)
{
    bool is_sound = prepare_body(lua, self);
    binding_push_view(lua, self->body.bytes);
    if (self->body.bytes.length >= MIN_CACHED_BODY) {
        cache(lua, self, BODY);
        body_release(binding_runtime(lua)->bodies, &self->body);
        self->body.bytes = binding_view(lua, -1);
    }
    return is_sound ? 1 : go_on_after_failure(lua, 1);
}

/* The prepared body as text. A conversion is remembered, so the view lasts as the reply does. */
static page_t read_page(lua_State *lua, reply_t *self)
{
    page_t page = {
        .url = self->ref.url,
        .content = content_describe(http_head_find(self->head, "content-type"), self->body.bytes),
        .serial = &self->page_serial};
    int top = lua_gettop(lua);
    buffer_t store = {0};
    page.text = page.content.charset[0] && push_cached(lua, self, TEXT)
                    ? binding_view(lua, -1)
                    : content_text(&page.content, self->body.bytes, &store);
    if (store.data) {
        binding_push_view(lua, page.text);
        buffer_release(&store);
        cache(lua, self, TEXT);
        page.text = binding_view(lua, -1);
    }
    lua_settop(lua, top);
    return page;
}

static int push_text(lua_State *lua, reply_t *self)
{
    bool is_sound = prepare_body(lua, self);
    view_t text = read_page(lua, self).text;
    if (is_sound && text.data == self->body.bytes.data)
        return push_cached(lua, self, BODY) ? 1 : push_body(lua, self);
    if (!push_cached(lua, self, TEXT)) {
        binding_push_view(lua, text);
        cache(lua, self, TEXT);
    }
    return is_sound ? 1 : go_on_after_failure(lua, 1);
}

static int push_field(lua_State *lua, reply_t *self, int field)
{
    const sample_t *sample = &self->ref.sample;
    const char *after_head = self->head.data + self->head.length;
    if (field == STATUS) {
        lua_pushinteger(lua, sample->status);
    } else if (field == OK) {
        lua_pushboolean(lua, !reply_has_failed(self));
    } else if (field == TIME) {
        push_milliseconds(lua, sample->latency);
    } else if (field == TIMINGS) {
        push_timings(lua, &sample->timings);
    } else if (field == SIZE) {
        lua_pushnumber(lua, (lua_Number)sample->bytes_received);
    } else if (field == URL || field == HEAD) {
        binding_push_view(lua, field == URL ? self->ref.url : self->head);
    } else if (field == STATUS_LINE) {
        binding_push_view(lua, http_text_trim((view_t){after_head, self->status_line_length}));
    } else if (push_cached(lua, self, field)) {
        return 1;
    } else if (field == TEXT) {
        return push_text(lua, self);
    } else if (field == REDIRECTS) {
        reply_push_redirects(
            lua, (view_t){after_head + self->status_line_length, self->redirects_length});
        cache(lua, self, REDIRECTS);
    } else if (field == BODY) {
        return push_body(lua, self);
    } else if (field == HEADERS) {
        reply_push_headers(lua, self->head);
        cache(lua, self, HEADERS);
    } else if (reply_has_failed(self)) {
        binding_push_view(lua, self->error);
    } else {
        lua_pushnil(lua);
    }
    return 1;
}

static int get_member(lua_State *lua)
{
    reply_t *self = lua_touserdata(lua, 1);
    if (reply_has_failed(self) && binding_runtime(lua)->running)
        binding_runtime(lua)->running->user->had_failure = true;
    lua_pushvalue(lua, 2);
    lua_rawget(lua, MEMBERS);
    int type = lua_type(lua, -1);
    if (type == LUA_TNUMBER)
        return push_field(lua, self, (int)lua_tointeger(lua, -1));
    if (type == LUA_TNIL)
        binding_raise_unknown(lua, 2, "field of a reply", MEMBER_NAMES);
    return 1;
}

static int set_member(lua_State *lua)
{
    binding_raise(lua, "a reply cannot be changed; use r:check to fail its request");
}

static reply_t *check_reply(lua_State *lua)
{
    const object_type_t *types = binding_runtime(lua)->reply_types;
    reply_t *self = binding_object(lua, 1, &types[false]);
    self = self ? self : binding_object(lua, 1, &types[true]);
    if (!self)
        binding_raise(lua, "call the methods of a reply with a colon, as in r:json()");
    return self;
}

void reply_check_json_path(lua_State *lua, int count)
{
    for (int i = 2; i < 2 + count; i++)
        if (lua_type(lua, i) != LUA_TSTRING &&
            (lua_type(lua, i) != LUA_TNUMBER ||
             lua_tonumber(lua, i) != floor(lua_tonumber(lua, i))))
            binding_raise_type(lua, i, "each part of a JSON path", "a key or a position in a list");
}

static bool push_json(lua_State *lua, reply_t *self, int count)
{
    if (count > 0)
        return prepare_body(lua, self) &&
               lua_json_decode_path(lua, read_page(lua, self).text, 2, count, NULL);
    if (push_cached(lua, self, JSON))
        return true;
    if (!prepare_body(lua, self) || !lua_json_decode(lua, read_page(lua, self).text, NULL))
        return false;
    cache(lua, self, JSON);
    return true;
}

/* Ends the task for a body that cannot be read, with the message on top of the stack. */
static int give_up(lua_State *lua, reply_t *self)
{
    fiber_t *fiber = fiber_running(lua);
    fail(lua, self, fiber, FAILURE_CHECK);
    return fiber_end(fiber, lua, JOB_GAVE_UP);
}

static int reply_json(lua_State *lua)
{
    reply_t *self = check_reply(lua);
    int count = lua_gettop(lua) - 1;
    reply_check_json_path(lua, count);
    if (push_json(lua, self, count))
        return 1;
    lua_pushliteral(lua, "the body is not JSON");
    return give_up(lua, self);
}

static int query_page(lua_State *lua, page_query_fn *query)
{
    reply_t *self = check_reply(lua);
    lua_settop(lua, 2);
    bool is_sound = prepare_body(lua, self);
    page_t page = read_page(lua, self);
    if (!query(lua, &page))
        return give_up(lua, self);
    return is_sound ? 1 : go_on_after_failure(lua, 1);
}

static int reply_select(lua_State *lua)
{
    return query_page(lua, page_select);
}

static int reply_xpath(lua_State *lua)
{
    return query_page(lua, page_xpath);
}

static int reply_form(lua_State *lua)
{
    return query_page(lua, page_form);
}

static int reply_resolve(lua_State *lua)
{
    return query_page(lua, page_resolve);
}

static int reply_match(lua_State *lua)
{
    reply_t *self = check_reply(lua);
    bool is_sound = prepare_body(lua, self);
    int count =
        regexes_push_match(binding_runtime(lua)->regexes, lua, read_page(lua, self).text, 2);
    return is_sound ? count : go_on_after_failure(lua, count);
}

static int reply_check(lua_State *lua)
{
    reply_t *self = check_reply(lua);
    bool holds = check_holds(lua, NULL);
    if (!holds)
        fail(lua, self, fiber_running(lua), FAILURE_CHECK);
    lua_pushboolean(lua, holds);
    return holds ? 1 : go_on_after_failure(lua, 1);
}

/* It may run after the runtime is gone. */
static int collect(lua_State *lua)
{
    body_release(lua_touserdata(lua, lua_upvalueindex(1)),
                 &((reply_t *)lua_touserdata(lua, 1))->body);
    return 0;
}

static void push_members(runtime_t *runtime)
{
    static const luaL_Reg methods[] = {{"json", reply_json},     {"match", reply_match},
                                       {"select", reply_select}, {"xpath", reply_xpath},
                                       {"form", reply_form},     {"resolve", reply_resolve},
                                       {"check", reply_check},   {NULL, NULL}};
    lua_newtable(runtime->lua);
    binding_set_functions(runtime, methods);
    for (int field = STATUS; field < JSON; field++) {
        lua_pushinteger(runtime->lua, field);
        lua_setfield(runtime->lua, -2, MEMBER_NAMES[field]);
    }
}

/* Only replies that have a buffer pay for a finalizer. */
static object_type_t make_type(runtime_t *runtime, bool has_buffer)
{
    static const luaL_Reg events[] = {
        {"__index", get_member}, {"__newindex", set_member}, {NULL, NULL}};
    lua_State *lua = runtime->lua;
    lua_newtable(lua);
    lua_pushlightuserdata(lua, runtime);
    push_members(runtime);
    luaL_setfuncs(lua, events, 2);
    if (has_buffer) {
        lua_pushlightuserdata(lua, runtime->bodies);
        lua_pushcclosure(lua, collect, 1);
        lua_setfield(lua, -2, "__gc");
    }
    return binding_new_type(lua);
}

void reply_register(runtime_t *runtime)
{
    runtime->reply_types[false] = make_type(runtime, false);
    runtime->reply_types[true] = make_type(runtime, true);
}
