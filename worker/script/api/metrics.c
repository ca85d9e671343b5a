#include "worker/script/api/metrics.h"

#include <math.h>

#include "worker/script/users/binding.h"
#include "worker/script/users/fiber.h"

static const char *check_name(lua_State *lua, const char *type, const char *usage)
{
    const char *name = luaL_testudata(lua, 1, type);
    if (!name)
        binding_raise(lua, "call it with a colon, as in %s", usage);
    return name;
}

static int counter_add(lua_State *lua)
{
    runtime_t *runtime = fiber_running(lua)->user->runtime;
    const char *name = check_name(lua, SCENARIO_COUNTER_TYPE, "orders:add(1)");
    bool given = lua_gettop(lua) > 1;
    double amount = given ? lua_tonumber(lua, 2) : 1;
    if (given && (!lua_isnumber(lua, 2) || !isfinite(amount)))
        binding_raise_type(lua, 2, "the amount to add", "a finite number");
    recorder_add_counter(runtime->config.stats, view_of(name), amount);
    runtime_note(runtime, NOTE_DETAIL, "counter %s: %+g", name, amount);
    return 0;
}

static int timer_record(lua_State *lua)
{
    runtime_t *runtime = fiber_running(lua)->user->runtime;
    const char *name = check_name(lua, SCENARIO_TIMER_TYPE, "search:record(r.time)");
    usec_t duration = binding_duration(lua, 2, MILLISECOND, "the time to record");
    if (duration > 24 * HOUR)
        binding_raise(lua, "the time to record must be at most 24h, in milliseconds");
    recorder_record_timer(runtime->config.stats, view_of(name), duration);
    runtime_note(runtime, NOTE_DETAIL, "timer %s: %.1f ms", name, (double)duration / MILLISECOND);
    return 0;
}

static int gauge_set(lua_State *lua)
{
    runtime_t *runtime = fiber_running(lua)->user->runtime;
    const char *name = check_name(lua, SCENARIO_GAUGE_TYPE, "queue:set(12)");
    double value = lua_tonumber(lua, 2);
    if (!lua_isnumber(lua, 2) || !isfinite(value))
        binding_raise_type(lua, 2, "the value to set", "a finite number");
    recorder_set_gauge(runtime->config.stats, view_of(name), value);
    runtime_note(runtime, NOTE_DETAIL, "gauge %s: %g", name, value);
    return 0;
}

static void set_method(runtime_t *runtime, const char *type, const char *name, lua_CFunction method)
{
    luaL_getmetatable(runtime->lua, type);
    binding_set_functions(runtime, (const luaL_Reg[]){{name, method}, {NULL, NULL}});
    lua_pop(runtime->lua, 1);
}

void metrics_register(runtime_t *runtime)
{
    set_method(runtime, SCENARIO_COUNTER_TYPE, "add", counter_add);
    set_method(runtime, SCENARIO_TIMER_TYPE, "record", timer_record);
    set_method(runtime, SCENARIO_GAUGE_TYPE, "set", gauge_set);
}
