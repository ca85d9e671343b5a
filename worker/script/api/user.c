#include "worker/script/api/user.h"

#include "worker/script/api/http/calls.h"
#include "worker/script/api/http/jar.h"
#include "worker/script/api/streams/streams.h"
#include "worker/script/html/page.h"
#include "worker/script/users/binding.h"
#include "worker/script/users/errors.h"
#include "worker/script/users/transactions.h"

/* Maps the name of each method to its function, and that of each field to its number. */
#define MEMBERS lua_upvalueindex(1)
/* Members whose names, such as `cookie` and `stream`, a script may well give a field of its own.
 * They are methods, but for a boolean that stands for `stopping`. */
#define REPLACEABLE lua_upvalueindex(2)

enum { FIELD_ID, FIELD_NAME, FIELD_WORKER, FIELD_ITERATION, FIELD_VARS, FIELD_HEADERS };
static const char *const FIELDS[] = {"id", "name", "worker", "iteration", "vars", "headers"};

static void on_slept(loop_timer_t *timer)
{
    fiber_wake(FIBER_OF_WAIT_STATE(timer), 0);
}

static void cancel_sleep(fiber_t *fiber)
{
    loop_timer_stop(fiber->user->runtime->config.loop, FIBER_WAIT_STATE(fiber, loop_timer_t));
}

static int user_sleep(lua_State *lua)
{
    fiber_t *fiber = fiber_of_user(lua);
    usec_t duration = binding_duration(lua, 2, SECOND, "the time to sleep");
    fiber_check_can_wait(fiber, lua, "u:sleep");
    loop_t *loop = fiber->user->runtime->config.loop;
    static const fiber_wait_t sleeping = {cancel_sleep, .sends = false};
    loop_timer_t *timer = FIBER_WAIT_STATE(fiber, loop_timer_t);
    *timer = (loop_timer_t){.fire = on_slept};
    loop_timer_start(loop, timer, loop_now(loop) + duration);
    return fiber_wait(fiber, &sleeping);
}

static int user_fail(lua_State *lua)
{
    fiber_t *fiber = fiber_of_user(lua);
    errors_record_failure(fiber, lua,
                          lua_isstring(lua, 2) ? binding_view(lua, 2) : view_of("failed"));
    return fiber_end(fiber, lua, JOB_GAVE_UP);
}

static int user_retire(lua_State *lua)
{
    return fiber_end(fiber_of_user(lua), lua, JOB_STOPPED);
}

static int user_clear_cookies(lua_State *lua)
{
    http_session_clear_cookies(user_session(fiber_of_user(lua)->user));
    return 0;
}

/* Pushes the table that holds the fields of the user at index 1, making it if need be. */
static void push_fields(lua_State *lua)
{
    user_t *user = lua_touserdata(lua, 1);
    if (!user->has_fields) {
        lua_createtable(lua, 0, 2);
        lua_setfenv(lua, 1);
        user->has_fields = true;
    }
    lua_getfenv(lua, 1);
}

static void push_own_field(lua_State *lua, bool is_table)
{
    push_fields(lua);
    lua_pushvalue(lua, 2);
    lua_rawget(lua, -2);
    if (is_table && lua_isnil(lua, -1)) {
        lua_newtable(lua);
        lua_pushvalue(lua, 2);
        lua_pushvalue(lua, -2);
        lua_rawset(lua, -5);
    }
}

static int get_member(lua_State *lua)
{
    lua_pushvalue(lua, 2);
    lua_rawget(lua, MEMBERS);
    int type = lua_type(lua, -1);
    if (type == LUA_TFUNCTION)
        return 1;
    const user_t *user = lua_touserdata(lua, 1);
    lua_Integer field = type == LUA_TNUMBER ? lua_tointeger(lua, -1) : -1;
    if (field == FIELD_ID)
        lua_pushnumber(lua, user->spec.id);
    else if (field == FIELD_NAME)
        lua_pushfstring(lua, "%s %d-%d", user->group->name, (int)user->group->number,
                        (int)user->spec.number);
    else if (field == FIELD_WORKER)
        lua_pushstring(lua, user->runtime->config.worker_id);
    else if (field == FIELD_ITERATION)
        lua_pushnumber(lua, (lua_Number)user->spec.iterations);
    else if (field >= FIELD_VARS || user->has_fields)
        push_own_field(lua, field >= FIELD_VARS);
    if (lua_isnil(lua, -1)) {
        lua_pushvalue(lua, 2);
        lua_rawget(lua, REPLACEABLE);
        if (lua_isboolean(lua, -1))
            lua_pushboolean(lua, user->stopping);
    }
    return 1;
}

static int set_member(lua_State *lua)
{
    lua_pushvalue(lua, 2);
    lua_rawget(lua, MEMBERS);
    if (!lua_isnil(lua, -1)) {
        if (lua_tointeger(lua, -1) < FIELD_VARS)
            binding_raise(lua, "u.%s cannot be changed; use u.vars.%s for a value of your own",
                          lua_tostring(lua, 2), lua_tostring(lua, 2));
        if (!lua_istable(lua, 3) && !lua_isnil(lua, 3))
            binding_raise(lua, "u.%s must be a table", lua_tostring(lua, 2));
    }
    push_fields(lua);
    lua_pushvalue(lua, 2);
    lua_pushvalue(lua, 3);
    lua_rawset(lua, -3);
    return 0;
}

static void push_members(runtime_t *runtime)
{
    static const luaL_Reg methods[] = {{"sleep", user_sleep},
                                       {"fail", user_fail},
                                       {"stop", user_retire},
                                       {"clear_cookies", user_clear_cookies},
                                       {NULL, NULL}};
    lua_State *lua = runtime->lua;
    lua_newtable(lua);
    binding_set_functions(runtime, methods);
    calls_set_methods(runtime);
    transactions_push_method(runtime);
    lua_setfield(lua, -2, "transaction");
    for (size_t i = 0; i < G_N_ELEMENTS(FIELDS); i++) {
        lua_pushinteger(lua, (lua_Integer)i);
        lua_setfield(lua, -2, FIELDS[i]);
    }
}

static void push_replaceable(runtime_t *runtime)
{
    streams_push_methods(runtime, runtime->lua);
    jar_set_methods(runtime);
    page_push_submit(runtime->lua);
    lua_setfield(runtime->lua, -2, "submit");
    lua_pushboolean(runtime->lua, false);
    lua_setfield(runtime->lua, -2, "stopping");
}

void user_object_register(runtime_t *runtime)
{
    static const luaL_Reg events[] = {
        {"__index", get_member}, {"__newindex", set_member}, {NULL, NULL}};
    lua_newtable(runtime->lua);
    push_members(runtime);
    push_replaceable(runtime);
    luaL_setfuncs(runtime->lua, events, 2);
    runtime->user_type = binding_new_type(runtime->lua);
}
