#include "worker/script/api/http_reply.h"

#include "common/lua/json.h"
#include "worker/script/api/regex.h"
#include "worker/script/users/binding.h"

/* The upvalues of __index. MEMBERS has each method's function and each field's number. */
#define MEMBERS lua_upvalueindex(2)
#define HEADERS_METATABLE lua_upvalueindex(3)

/* Making a shorter body a string again costs less than a table to remember it in. */
enum { MIN_CACHED_BODY = 2048 };

enum { STATUS, OK, ERROR, BODY, HEADERS, HEAD, URL, TIME, JSON };
static const char *const MEMBER_NAMES[] = {"status", "ok",   "error", "body",  "headers", "head",
                                           "url",    "time", "json",  "match", "check",   NULL};

typedef struct {
    sample_ref_t ref;
    view_t head, error;
    bool body_cut;
    bool has_cache; /* its environment is a table of the values made so far, by member */
    char bytes[];
} reply_t;

static bool has_failed(const reply_t *self)
{
    return self->ref.sample.failure != FAILURE_NONE;
}

static view_t copy_to(char **end, view_t text)
{
    view_t copy = {*end, text.length};
    if (text.length > 0)
        *end = mempcpy(*end, text.data, text.length);
    return copy;
}

static reply_t *push_copy(lua_State *lua, user_t *user, const http_reply_t *answer, view_t error)
{
    size_t size = sizeof(reply_t) + answer->origin.length + answer->path.length +
                  answer->head.length + answer->body.length + error.length;
    user_allow_reply(user, size);
    reply_t *self = lua_newuserdata(lua, size);
    lua_rawgeti(lua, LUA_REGISTRYINDEX, user->runtime->reply_type.reference);
    lua_setmetatable(lua, -2);
    char *end = self->bytes;
    self->ref.url = copy_to(&end, answer->origin);
    self->ref.url.length += copy_to(&end, answer->path).length;
    self->ref.body = copy_to(&end, answer->body);
    self->head = copy_to(&end, answer->head);
    self->error = copy_to(&end, error);
    self->body_cut = answer->body_cut;
    self->has_cache = false;
    return self;
}

static void enter(reply_t *self, fiber_t *fiber)
{
    runtime_t *runtime = fiber->user->runtime;
    const sample_t *sample = &self->ref.sample;
    if (recorder_keeps_samples(runtime->config.stats))
        pending_samples_add(runtime->pending_samples, &self->ref, &fiber->pending,
                            user_name(fiber->user).text);
    else
        pending_samples_add(runtime->pending_samples, &self->ref, &fiber->pending, NULL);
    if (has_failed(self)) {
        fiber->failures++;
        runtime_note(runtime, NOTE_FAILURE, "%s: %s", failure_name(sample->failure),
                     sample->message);
    } else if (runtime->config.hooks.note) {
        runtime_note(runtime, NOTE_DETAIL, "ok in %.1f ms", (double)sample->latency / MILLISECOND);
    }
}

bool reply_push(lua_State *lua, fiber_t *fiber, recorder_row_t *row, const http_reply_t *answer,
                bool status_expected)
{
    usec_t lateness = fiber->user->iteration.lateness;
    sample_t sample = {
        .started_at = answer->started_at,
        .latency = answer->latency,
        .lateness = lateness < 0 ? lateness : lateness + answer->queued,
        .timings = answer->timings,
        .bytes_sent = answer->bytes_sent,
        .bytes_received = answer->bytes_received,
        .status = answer->status,
        .failure = answer->failure,
        .message = answer->failure != FAILURE_NONE ? answer->message : NULL,
        .user_id = fiber->user->spec.id,
    };
    char status_text[24];
    if (sample.failure == FAILURE_NONE && !status_expected) {
        g_snprintf(status_text, sizeof status_text, "HTTP %d", answer->status);
        sample.failure = FAILURE_STATUS;
        sample.message = status_text;
    }
    reply_t *self =
        push_copy(lua, fiber->user, answer, view_of(sample.message ? sample.message : ""));
    self->ref.row = row;
    self->ref.sample = sample;
    enter(self, fiber);
    self->ref.sample.message = NULL;
    return !has_failed(self);
}

/* The functions below have the reply at index 1. */
static bool push_cached(lua_State *lua, const reply_t *self, int member)
{
    if (!self->has_cache)
        return false;
    lua_getfenv(lua, 1);
    lua_rawgeti(lua, -1, member);
    return !lua_isnil(lua, -1);
}

/* Remembers the value on top of the stack, and leaves it there. */
static void cache(lua_State *lua, reply_t *self, int member)
{
    if (!self->has_cache) {
        lua_createtable(lua, JSON, 0);
        lua_setfenv(lua, 1);
        self->has_cache = true;
    }
    lua_getfenv(lua, 1);
    lua_pushvalue(lua, -2);
    lua_rawseti(lua, -2, member);
    lua_pop(lua, 1);
}

static view_t whole_body(lua_State *lua, const reply_t *self)
{
    if (self->body_cut)
        binding_raise(lua,
                      "the body is longer than the %zu bytes kept; raise the request's max_body",
                      self->ref.body.length);
    return self->ref.body;
}

static void push_view(lua_State *lua, view_t text)
{
    lua_pushlstring(lua, text.data, text.length);
}

static void push_lower_case(lua_State *lua, view_t text)
{
    luaL_Buffer buffer;
    luaL_buffinit(lua, &buffer);
    for (size_t i = 0; i < text.length; i++)
        luaL_addchar(&buffer, g_ascii_tolower(text.data[i]));
    luaL_pushresult(&buffer);
}

static int get_header(lua_State *lua)
{
    if (!lua_istable(lua, 1) || lua_type(lua, 2) != LUA_TSTRING)
        return 0;
    push_lower_case(lua, binding_view(lua, 2));
    lua_rawget(lua, 1);
    return 1;
}

static void push_headers(lua_State *lua, view_t head)
{
    lua_createtable(lua, 0, 8);
    int table = lua_gettop(lua);
    for (http_header_t header; http_head_next(&head, &header);) {
        push_lower_case(lua, header.name);
        lua_pushvalue(lua, -1);
        lua_rawget(lua, table);
        if (lua_isnil(lua, -1))
            lua_pop(lua, 1);
        else /* A cookie's date holds a comma. */
            lua_pushstring(lua, strcmp(lua_tostring(lua, -2), "set-cookie") == 0 ? "\n" : ", ");
        push_view(lua, header.value);
        lua_concat(lua, lua_gettop(lua) - table - 1);
        lua_rawset(lua, table);
    }
    lua_pushvalue(lua, HEADERS_METATABLE);
    lua_setmetatable(lua, table);
}

static void push_field(lua_State *lua, reply_t *self, int field)
{
    const sample_ref_t *ref = &self->ref;
    if (field == STATUS) {
        lua_pushinteger(lua, ref->sample.status);
    } else if (field == OK) {
        lua_pushboolean(lua, !has_failed(self));
    } else if (field == TIME) {
        lua_pushnumber(lua, (double)ref->sample.latency / MILLISECOND);
    } else if (field == URL || field == HEAD) {
        push_view(lua, field == URL ? ref->url : self->head);
    } else if (push_cached(lua, self, field)) {
        return;
    } else if (field == BODY) {
        push_view(lua, whole_body(lua, self));
        if (ref->body.length >= MIN_CACHED_BODY)
            cache(lua, self, BODY);
    } else if (field == HEADERS) {
        push_headers(lua, self->head);
        cache(lua, self, HEADERS);
    } else if (has_failed(self)) {
        push_view(lua, self->error);
    } else {
        lua_pushnil(lua);
    }
}

static int get_member(lua_State *lua)
{
    reply_t *self = lua_touserdata(lua, 1);
    if (has_failed(self) && binding_runtime(lua)->running)
        binding_runtime(lua)->running->user->had_failure = true;
    lua_pushvalue(lua, 2);
    lua_rawget(lua, MEMBERS);
    int type = lua_type(lua, -1);
    if (type == LUA_TNUMBER)
        push_field(lua, self, (int)lua_tointeger(lua, -1));
    else if (type == LUA_TNIL)
        binding_raise_unknown(lua, 2, "field of a reply", MEMBER_NAMES);
    return 1;
}

static int set_member(lua_State *lua)
{
    binding_raise(lua, "a reply cannot be changed; use r:check to fail its request");
}

static reply_t *check_reply(lua_State *lua)
{
    reply_t *self = binding_object(lua, 1, &binding_runtime(lua)->reply_type);
    if (!self)
        binding_raise(lua, "call the methods of a reply with a colon, as in r:json()");
    return self;
}

/* Fails the request with the message on top of the stack. One that has failed counts once. */
static void fail(lua_State *lua, reply_t *self, fiber_t *fiber)
{
    runtime_t *runtime = fiber->user->runtime;
    fiber->failures++;
    fiber->user->had_failure = true;
    if (has_failed(self)) {
        runtime_note(runtime, NOTE_DETAIL, "and then: %s", lua_tostring(lua, -1));
        return;
    }
    runtime_note(runtime, NOTE_FAILURE, "check: %s", lua_tostring(lua, -1));
    cache(lua, self, ERROR);
    pending_samples_fail(runtime->pending_samples, &self->ref, lua_tostring(lua, -1));
}

static int reply_json(lua_State *lua)
{
    reply_t *self = check_reply(lua);
    if (push_cached(lua, self, JSON))
        return 1;
    if (lua_json_decode(lua, whole_body(lua, self), NULL)) {
        cache(lua, self, JSON);
        return 1;
    }
    fiber_t *fiber = fiber_running(lua);
    lua_pushliteral(lua, "the body is not JSON");
    fail(lua, self, fiber);
    return fiber_end(fiber, lua, JOB_GAVE_UP);
}

static int reply_match(lua_State *lua)
{
    const reply_t *self = check_reply(lua);
    return regexes_push_match(binding_runtime(lua)->regexes, lua, whole_body(lua, self), 2);
}

static void push_default_label(lua_State *lua)
{
    char label[LUA_IDSIZE + 32];
    char *where = sandbox_where(lua);
    g_snprintf(label, sizeof label, "check failed%s%s", where ? " at " : "", where ? where : "");
    g_free(where);
    lua_pushstring(lua, label);
}

static int reply_check(lua_State *lua)
{
    reply_t *self = check_reply(lua);
    bool holds = lua_toboolean(lua, 2);
    if (!holds) {
        fiber_t *fiber = fiber_running(lua);
        lua_settop(lua, 3);
        if (lua_type(lua, 3) != LUA_TSTRING)
            push_default_label(lua);
        fail(lua, self, fiber);
        if (fiber_ends_on_failure(fiber))
            return fiber_end(fiber, lua, JOB_GAVE_UP);
    }
    lua_pushboolean(lua, holds);
    return 1;
}

static void push_members(runtime_t *runtime)
{
    static const luaL_Reg methods[] = {
        {"json", reply_json}, {"match", reply_match}, {"check", reply_check}, {NULL, NULL}};
    lua_newtable(runtime->lua);
    binding_set_functions(runtime, methods);
    for (int field = STATUS; field < JSON; field++) {
        lua_pushinteger(runtime->lua, field);
        lua_setfield(runtime->lua, -2, MEMBER_NAMES[field]);
    }
}

void reply_register(runtime_t *runtime)
{
    static const luaL_Reg events[] = {
        {"__index", get_member}, {"__newindex", set_member}, {NULL, NULL}};
    lua_State *lua = runtime->lua;
    lua_newtable(lua);
    lua_pushlightuserdata(lua, runtime);
    push_members(runtime);
    lua_newtable(lua);
    lua_pushcfunction(lua, get_header);
    lua_setfield(lua, -2, "__index");
    luaL_setfuncs(lua, events, 3);
    runtime->reply_type = binding_new_type(lua);
}
