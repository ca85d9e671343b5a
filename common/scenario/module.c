/* The table that `require "throng"` returns. */
#include <lauxlib.h>

#include "common/lua/helpers.h"
#include "common/lua/json.h"
#include "common/lua/jwt.h"
#include "common/lua/pack.h"
#include "common/lua/stdlib.h"
#include "common/scenario/loader.h"

#define METRICS "throng.metrics" /* registry: name -> counter, timer or gauge */

/* Reads its arguments, the last of which is `call`'s table, and pushes one result. */
typedef void reader_fn(scenario_t *self, const fields_t *call);

static scenario_t *scenario_of(lua_State *lua)
{
    return lua_touserdata(lua, lua_upvalueindex(1));
}

/* Raises only after the reader has returned, so that it can hold memory. */
static int call_reader(lua_State *lua, reader_fn *read, int argument_count, GError **kept)
{
    scenario_t *self = scenario_of(lua);
    if (lua_gettop(lua) > argument_count)
        return luaL_error(lua, "too many arguments: expected %d", argument_count);
    lua_settop(lua, argument_count);
    char *where = sandbox_where(lua);
    GError *error = NULL;
    fields_t call = {lua, argument_count, where ? where : loader_file_name(self), "", &error};
    read(self, &call);
    g_free(where);
    if (!error)
        return 1;
    lua_pushstring(lua, error->message);
    g_propagate_error(kept, error);
    return lua_error(lua);
}

static int declare(lua_State *lua, const char *name, reader_fn *read, int argument_count)
{
    drafts_t *drafts = scenario_of(lua)->drafts;
    if (!drafts)
        return luaL_error(lua,
                          "throng.%s declares part of the plan: call it while the scenario "
                          "loads, not from a running user",
                          name);
    if (drafts->error)
        return luaL_error(lua, "%s", drafts->error->message);
    return call_reader(lua, read, argument_count, &drafts->error);
}

static int declare_user(lua_State *lua)
{
    return declare(lua, "user", class_declare, 1);
}

static int declare_group(lua_State *lua)
{
    return declare(lua, "group", group_declare, 1);
}

static int declare_threshold(lua_State *lua)
{
    return declare(lua, "threshold", thresholds_declare, 1);
}

static int declare_monitor(lua_State *lua)
{
    return declare(lua, "monitor", monitors_declare, 1);
}

static int declare_csv(lua_State *lua)
{
    return declare(lua, "csv", data_declare, 2);
}

static int declare_proto(lua_State *lua)
{
    return declare(lua, "proto", proto_declare, 2);
}

static void push_wait(lua_State *lua, plan_wait_t wait)
{
    *(plan_wait_t *)lua_newuserdata(lua, sizeof wait) = wait;
    luaL_setmetatable(lua, WAIT_TYPE);
}

static void read_between(scenario_t *self, const fields_t *call)
{
    (void)self;
    fields_t fields = fields_inside(call, "throng.between");
    usec_t max = fields_pop_duration(&fields, "the longest wait");
    usec_t min = fields_pop_duration(&fields, "the shortest wait");
    if (min > max)
        fields_fail(&fields, "the shortest wait must come first");
    push_wait(call->lua, (plan_wait_t){.kind = WAIT_BETWEEN, .min = min, .max = max});
}

static void read_pacing(scenario_t *self, const fields_t *call)
{
    (void)self;
    fields_t fields = fields_inside(call, "throng.pacing");
    usec_t period = fields_pop_duration(&fields, "the period");
    if (period == 0)
        fields_fail(&fields, "the period must be longer than zero");
    push_wait(call->lua, (plan_wait_t){.kind = WAIT_PACING, .min = period, .max = period});
}

static int between(lua_State *lua)
{
    return call_reader(lua, read_between, 2, NULL);
}

static int pacing(lua_State *lua)
{
    return call_reader(lua, read_pacing, 1, NULL);
}

static void read_metric_name(scenario_t *self, const fields_t *call)
{
    (void)self;
    fields_t fields = fields_inside(call, "a metric");
    lua_pushvalue(call->lua, 1);
    g_free(fields_pop_name(&fields));
}

/* The name is at 1, and the metric that has it already at 3. */
static int refuse_second_type(lua_State *lua, const char *wanted)
{
    static const char *const types[] = {SCENARIO_COUNTER_TYPE, SCENARIO_GAUGE_TYPE,
                                        SCENARIO_TIMER_TYPE};
    const char *both[2] = {0};
    for (size_t i = 0; i < G_N_ELEMENTS(types); i++)
        if (g_str_equal(types[i], wanted) || luaL_testudata(lua, 3, types[i]))
            both[both[0] != NULL] = types[i] + strlen("throng.");
    return luaL_error(lua, "\"%s\" cannot be both a %s and a %s", lua_tostring(lua, 1), both[0],
                      both[1]);
}

/* One object for each name, so that a task may ask for it every time. */
static int find_metric(lua_State *lua, const char *type)
{
    lua_settop(lua, 1);
    luaL_findtable(lua, LUA_REGISTRYINDEX, METRICS, 0);
    lua_pushvalue(lua, 1);
    lua_rawget(lua, 2);
    if (luaL_testudata(lua, 3, type))
        return 1;
    if (!lua_isnil(lua, 3))
        return refuse_second_type(lua, type);
    lua_settop(lua, 1);
    call_reader(lua, read_metric_name, 1, NULL);

    size_t length;
    const char *name = lua_tolstring(lua, 1, &length);
    luaL_findtable(lua, LUA_REGISTRYINDEX, METRICS, 0);
    g_strlcpy(lua_newuserdata(lua, length + 1), name, length + 1);
    luaL_setmetatable(lua, type);
    lua_pushvalue(lua, -1);
    lua_setfield(lua, -3, name);
    return 1;
}

bool module_has_metric(const scenario_t *self, const char *name)
{
    lua_State *lua = sandbox_state(self->sandbox);
    luaL_findtable(lua, LUA_REGISTRYINDEX, METRICS, 0);
    lua_getfield(lua, -1, name);
    bool found = !lua_isnil(lua, -1);
    lua_pop(lua, 2);
    return found;
}

static int counter(lua_State *lua)
{
    return find_metric(lua, SCENARIO_COUNTER_TYPE);
}

static int gauge(lua_State *lua)
{
    return find_metric(lua, SCENARIO_GAUGE_TYPE);
}

static int timer(lua_State *lua)
{
    return find_metric(lua, SCENARIO_TIMER_TYPE);
}

static int too_early(lua_State *lua)
{
    return luaL_error(lua, ":%s() is for a running user: call it in a task, a step or a hook",
                      lua_tostring(lua, lua_upvalueindex(1)));
}

/* A worker replaces the method with one that works. */
static void add_type(lua_State *lua, const char *type, const char *method)
{
    luaL_newmetatable(lua, type);
    lua_pushvalue(lua, -1);
    lua_setfield(lua, -2, "__index");
    lua_pushstring(lua, method);
    lua_pushcclosure(lua, too_early, 1);
    lua_setfield(lua, -2, method);
    lua_pop(lua, 1);
}

/* A worker replaces throng.matches. This forwards for a script that kept it in a local. */
static int forward_matches(lua_State *lua)
{
    lua_getfield(lua, LUA_REGISTRYINDEX, SCENARIO_MODULE);
    lua_getfield(lua, -1, "matches");
    if (lua_tocfunction(lua, -1) == forward_matches)
        return luaL_error(lua, "throng.matches is for a running user");
    lua_insert(lua, 1);
    lua_pop(lua, 1);
    lua_call(lua, lua_gettop(lua) - 1, 1);
    return 1;
}

static int unknown_member(lua_State *lua)
{
    const char *name = luaL_checkstring(lua, 2);
    GPtrArray *known = g_ptr_array_new_null_terminated(1, NULL, TRUE);
    for (lua_pushnil(lua); lua_next(lua, 1); lua_pop(lua, 1))
        if (lua_type(lua, -2) == LUA_TSTRING)
            g_ptr_array_add(known, (char *)lua_tostring(lua, -2));
    char *suggestion = fields_suggest(name, (const char **)known->pdata);
    lua_pushstring(lua, suggestion);
    g_free(suggestion);
    g_ptr_array_unref(known);
    return luaL_error(lua, "there is no throng.%s%s", name, lua_tostring(lua, -1));
}

static void push_env(lua_State *lua, const GPtrArray *entries)
{
    lua_newtable(lua);
    for (size_t i = 0; i < entries->len; i++) {
        const char *entry = entries->pdata[i];
        size_t key_length = strcspn(entry, "=");
        lua_pushlstring(lua, entry, key_length);
        lua_pushstring(lua, entry[key_length] ? entry + key_length + 1 : "");
        lua_rawset(lua, -3);
    }
}

void module_push(scenario_t *self)
{
    static const luaL_Reg functions[] = {
        {"user", declare_user},
        {"group", declare_group},
        {"threshold", declare_threshold},
        {"monitor", declare_monitor},
        {"csv", declare_csv},
        {"file", sources_file},
        {"between", between},
        {"pacing", pacing},
        {"counter", counter},
        {"timer", timer},
        {"log", stdlib_print},
        {"matches", forward_matches},
        {"proto", declare_proto},
        {"gauge", gauge},
        {NULL, NULL},
    };
    lua_State *lua = sandbox_state(self->sandbox);
    add_type(lua, SCENARIO_DATA_TYPE, "next");
    add_type(lua, SCENARIO_COUNTER_TYPE, "add");
    add_type(lua, SCENARIO_TIMER_TYPE, "record");
    add_type(lua, SCENARIO_GAUGE_TYPE, "set");
    luaL_newmetatable(lua, WAIT_TYPE);
    lua_pop(lua, 1);

    lua_newtable(lua);
    lua_pushlightuserdata(lua, self);
    luaL_setfuncs(lua, functions, 1);
    helpers_register(lua);
    pack_register(lua);
    jwt_register(lua);
    lua_json_push_module(lua);
    lua_setfield(lua, -2, "json");
    push_env(lua, self->settings->env);
    lua_setfield(lua, -2, "env");
    lua_newtable(lua);
    lua_setfield(lua, -2, "shared");

    lua_newtable(lua);
    lua_pushcfunction(lua, unknown_member);
    lua_setfield(lua, -2, "__index");
    lua_setmetatable(lua, -2);
}
