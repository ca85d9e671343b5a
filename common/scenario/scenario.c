#include "common/scenario/scenario.h"

#include <lauxlib.h>
#include <math.h>

#include "common/base/embed.h"
#include "common/base/redact/redact.h"
#include "common/base/rng.h"
#include "common/base/units.h"
#include "common/plan/search.h"
#include "common/scenario/loader.h"

EMBED(scenario_ordered_pairs_source, "common/lua/ordered_pairs.lua");

#define LOAD_TIME_LIMIT (5 * SECOND)

static void class_draft_clear(void *data)
{
    class_draft_t *draft = data;
    plan_class_clear(&draft->plan);
    g_free(draft->task_matches);
}

static void group_draft_clear(void *data)
{
    group_draft_t *draft = data;
    plan_group_clear(&draft->plan);
    g_strfreev(draft->class_names);
    g_strfreev(draft->depends_on);
}

static void data_draft_clear(void *data)
{
    data_draft_t *draft = data;
    plan_data_clear(&draft->plan);
    g_free(draft->encoding);
    g_strfreev(draft->columns);
}

static GArray *array_new(guint element_size, GDestroyNotify clear)
{
    GArray *array = g_array_new(FALSE, TRUE, element_size);
    g_array_set_clear_func(array, clear);
    return array;
}

static drafts_t *drafts_new(void)
{
    drafts_t *drafts = g_new(drafts_t, 1);
    *drafts = (drafts_t){
        .classes = array_new(sizeof(class_draft_t), class_draft_clear),
        .groups = array_new(sizeof(group_draft_t), group_draft_clear),
        .data = array_new(sizeof(data_draft_t), data_draft_clear),
        .thresholds = array_new(sizeof(threshold_t), (GDestroyNotify)threshold_clear),
        .threshold_wheres = g_ptr_array_new_with_free_func(g_free),
        .endpoints = array_new(sizeof(monitor_endpoint_t), (GDestroyNotify)monitor_endpoint_clear),
        .monitors = array_new(sizeof(monitor_t), (GDestroyNotify)monitor_clear),
        .class_names = names_new("class"),
        .group_names = names_new("group"),
        .tags = names_new("tag"),
        .problems = g_string_new(NULL),
    };
    return drafts;
}

static void drafts_free(drafts_t *drafts)
{
    g_array_unref(drafts->classes);
    g_array_unref(drafts->groups);
    g_array_unref(drafts->data);
    g_array_unref(drafts->thresholds);
    g_ptr_array_unref(drafts->threshold_wheres);
    g_array_unref(drafts->endpoints);
    g_array_unref(drafts->monitors);
    names_destroy(drafts->class_names);
    names_destroy(drafts->group_names);
    names_destroy(drafts->tags);
    if (drafts->group_graph)
        graph_destroy(&drafts->group_graph);
    g_clear_error(&drafts->error);
    g_string_free(drafts->problems, TRUE);
    g_free(drafts);
}

static void seed_random(lua_State *lua, int64_t seed, uint64_t stream)
{
    rng_t rng = rng_seeded(seed == SETTING_UNSET ? g_random_int() : (uint64_t)seed, stream);
    lua_getglobal(lua, "math");
    lua_getfield(lua, -1, "randomseed");
    lua_pushnumber(lua, rng_uniform(&rng) * 0x1p53);
    lua_call(lua, 1, 0);
    lua_pop(lua, 1);
}

static void prepare_state(scenario_t *self, uint64_t stream)
{
    lua_State *lua = sandbox_state(self->sandbox);
    seed_random(lua, self->settings->seed, stream);
    module_push(self);
    lua_setfield(lua, LUA_REGISTRYINDEX, SCENARIO_MODULE);
    lua_pushlightuserdata(lua, self);
    lua_pushcclosure(lua, sources_require, 1);
    lua_setglobal(lua, "require");
}

/* Script code runs on a thread of its own, whose stack survives an error to show where it was.
 * A tail call leaves nothing there, and then `origin` is the nearest place known. */
static bool resume(scenario_t *self, lua_State *thread, int argument_count, const char *origin,
                   GError **error)
{
    sandbox_enter(self->sandbox);
    int status = lua_resume(thread, argument_count);
    if (status == LUA_YIELD)
        lua_pushliteral(thread, "only a running user can wait or yield");
    if (status != 0) {
        g_autofree char *message = sandbox_describe_error(self->sandbox, thread);
        if (sandbox_names_place(message))
            error_set(error, "%s", message);
        else
            error_set(error, "%s: %s", origin, message);
    }
    sandbox_leave(self->sandbox);
    return status == 0;
}

static bool run_script(scenario_t *self, GError **error)
{
    lua_State *lua = sandbox_state(self->sandbox);
    luaL_loadbuffer(lua, scenario_ordered_pairs_source, strlen(scenario_ordered_pairs_source),
                    "=pairs");
    lua_call(lua, 0, 1);
    lua_State *thread = lua_newthread(lua);
    sandbox_limit_time(self->sandbox, LOAD_TIME_LIMIT);
    bool ran = sources_compile(self, thread, loader_file_name(self), error) &&
               resume(self, thread, 0, loader_file_name(self), error);
    sandbox_limit_time(self->sandbox, SANDBOX_TIME_LIMIT);
    if (self->drafts->error) {
        g_clear_error(error);
        g_propagate_error(error, g_steal_pointer(&self->drafts->error));
        return false;
    }
    if (!ran)
        return false;
    lua_settop(thread, 0);
    lua_pushvalue(lua, -2);
    lua_xmove(lua, thread, 1);
    ran = resume(self, thread, 0, loader_file_name(self), error);
    lua_pop(lua, 2);
    return ran;
}

static bool build_plan(scenario_t *self, GError **error)
{
    return run_script(self, error) && sources_gather(self, error) && resolve_groups(self, error) &&
           tags_apply(self, error) && schedule_build(self, error) && data_build(self, error) &&
           monitors_build(self, error) && thresholds_build(self, error) &&
           search_complete_plan(&self->plan, error);
}

scenario_t *scenario_load(bundle_t *bundle, const settings_t *settings, uint64_t stream,
                          GError **error)
{
    if (bundle_count(bundle) == 0) {
        error_set(error, "the scenario has no files");
        return NULL;
    }
    redact_use_env(settings->env);
    scenario_t *self = g_new(scenario_t, 1);
    *self = (scenario_t){.bundle = bundle,
                         .settings = settings,
                         .sandbox = sandbox_new((size_t)settings->script_memory_mb << 20),
                         .drafts = drafts_new(),
                         .scripts = g_ptr_array_new_with_free_func(g_free)};
    prepare_state(self, stream);
    GError *failure = NULL;
    bool built = build_plan(self, &failure);
    g_clear_pointer(&self->drafts, drafts_free);
    if (!built) {
        g_propagate_error(error, failure);
        scenario_destroy(&self);
    }
    return self;
}

void scenario_destroy(scenario_t **self)
{
    if (!*self)
        return;
    sandbox_destroy(&(*self)->sandbox);
    plan_clear(&(*self)->plan);
    g_ptr_array_unref((*self)->scripts);
    g_free((*self)->first_path_at);
    g_clear_pointer(self, g_free);
}

const plan_t *scenario_plan(const scenario_t *self)
{
    return &self->plan;
}

const bundle_t *scenario_bundle(const scenario_t *self)
{
    return self->bundle;
}

sandbox_t *scenario_sandbox(const scenario_t *self)
{
    return self->sandbox;
}

static double number_at(lua_State *lua, int index)
{
    return lua_type(lua, index) == LUA_TNUMBER ? lua_tonumber(lua, index) : NAN;
}

static bool read_shape(const scenario_t *self, const plan_group_t *group, lua_State *thread,
                       scenario_shape_t *shape, GError **error)
{
    lua_settop(thread, 2);
    *shape = (scenario_shape_t){.ended = lua_isnil(thread, 1), .spawn_rate = INFINITY};
    if (shape->ended)
        return true;
    double users = number_at(thread, 1);
    if (!(users >= 0 && users <= PLAN_MAX_USERS))
        return error_set(error, "%s: group \"%s\": shape must return users from 0 to %s, or nil",
                         group->where, group->name, units_count(PLAN_MAX_USERS).text);
    int64_t capacity = schedule_capacity(&self->plan, group);
    shape->users = MIN(llround(users), capacity);
    if (!lua_isnil(thread, 2))
        shape->spawn_rate = number_at(thread, 2);
    return shape->spawn_rate > 0 ||
           error_set(error, "%s: group \"%s\": the spawn rate that shape returns must be above 0",
                     group->where, group->name);
}

bool scenario_shape(scenario_t *self, const plan_group_t *group, usec_t elapsed,
                    scenario_shape_t *shape, GError **error)
{
    lua_State *lua = sandbox_state(self->sandbox);
    lua_State *thread = lua_newthread(lua);
    lua_rawgeti(thread, LUA_REGISTRYINDEX, group->shape);
    lua_pushnumber(thread, clock_seconds(elapsed));
    bool ok = resume(self, thread, 1, group->where, error) &&
              read_shape(self, group, thread, shape, error);
    lua_pop(lua, 1);
    return ok;
}
