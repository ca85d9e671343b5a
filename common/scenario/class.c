/* throng.user: a class and its tasks. */
#include <lauxlib.h>

#include "common/scenario/loader.h"

enum { MAX_CLASSES = 1000 };

static void read_task(scenario_t *self, const fields_t *fields, class_draft_t *class,
                      names_t *names)
{
    static const char *const keys[] = {"name", "weight", "tags", "run", NULL};
    size_t index = class->plan.task_count++;
    plan_task_t *task = &class->plan.tasks[index];
    g_autofree char *numbered = g_strdup_printf("task %zu", index + 1);
    if (lua_isfunction(fields->lua, -1)) {
        lua_pushvalue(fields->lua, -1);
        *task = (plan_task_t){g_strdup(numbered), 1, luaL_ref(fields->lua, LUA_REGISTRYINDEX)};
        return;
    }
    g_autofree char *where = NULL;
    fields_t entry = fields_of_entry(fields, "task", index, &where);
    fields_allow(&entry, keys, 0);
    task->name = fields_name(&entry, numbered);
    names_add(names, task->name, &entry);
    task->weight = fields_positive(&entry, "weight", 1);
    class->task_matches[index] = tags_read(self, &entry);
    task->run = fields_function(&entry, "run");
    if (task->run == PLAN_NO_FUNCTION)
        fields_fail(&entry, "run is missing: add run = function(u) ... end");
}

static void read_tasks(scenario_t *self, const fields_t *fields, class_draft_t *class)
{
    size_t count = fields_push_list(fields, "tasks", LOADER_MAX_ENTRIES);
    if (count == 0)
        return;
    class->plan.tasks = g_new0(plan_task_t, count);
    class->task_matches = g_new0(tag_match_t, count);
    g_autoptr(names_t) names = names_new("task");
    for (size_t i = 0; i < count && fields_ok(fields); i++) {
        lua_rawgeti(fields->lua, -1, (int)i + 1);
        read_task(self, fields, class, names);
        lua_pop(fields->lua, 1);
    }
    lua_pop(fields->lua, 1);
}

static plan_wait_t read_wait(const fields_t *fields)
{
    if (!fields_push(fields, "wait"))
        return (plan_wait_t){.kind = WAIT_NONE};
    if (lua_isstring(fields->lua, -1)) {
        usec_t time = fields_pop_duration(fields, "wait");
        return (plan_wait_t){.kind = time > 0 ? WAIT_BETWEEN : WAIT_NONE, .min = time, .max = time};
    }
    if (lua_isfunction(fields->lua, -1))
        return (plan_wait_t){.kind = WAIT_FUNCTION,
                             .function = luaL_ref(fields->lua, LUA_REGISTRYINDEX)};
    const plan_wait_t *made = luaL_testudata(fields->lua, -1, WAIT_TYPE);
    plan_wait_t wait = made ? *made : (plan_wait_t){.kind = WAIT_NONE};
    if (!made)
        fields_reject(fields, "wait",
                      "seconds, throng.between(a, b), throng.pacing(s) or a function");
    lua_pop(fields->lua, 1);
    return wait;
}

/* A class's host follows the rules of --host, which overrides it. */
static char *read_host(const scenario_t *self, const fields_t *fields)
{
    g_autofree char *host = fields_text(fields, "host");
    if (!host || self->settings->host)
        return g_strdup(self->settings->host);
    settings_t *trial = settings_new();
    g_autoptr(GError) error = NULL;
    if (!settings_set(trial, "host", host, &error))
        fields_fail(fields, "%s", error->message + strspn(error->message, "-"));
    char *checked = g_strdup(trial->host);
    settings_destroy(&trial);
    return checked;
}

static void read_work(scenario_t *self, const fields_t *fields, class_draft_t *class)
{
    fields_exclude(fields, "tasks", "steps");
    if (!fields_has(fields, "tasks") && !fields_has(fields, "steps"))
        fields_fail(fields, "nothing to run: add tasks or steps");
    class->plan.parallel = fields_boolean(fields, "parallel", false);
    if (class->plan.parallel && fields_has(fields, "tasks"))
        fields_fail(fields, "parallel is for steps; a task sends requests at once with u:batch");
    class->match = tags_read(self, fields);
    read_tasks(self, fields, class);
    steps_read(self, fields, &class->plan);
}

void class_declare(scenario_t *self, const fields_t *call)
{
    static const char *const keys[] = {"name",     "weight",  "fixed_count", "host",  "wait",
                                       "on_start", "on_stop", "tasks",       "steps", "parallel",
                                       "tags",     "http",    NULL};
    fields_t fields = fields_inside(call, "throng.user");
    class_draft_t *class = loader_append(self->drafts->classes);
    plan_class_t *plan = &class->plan;
    plan->where = g_strdup(call->where);
    plan->name = fields_name(&fields, "user");
    if (!plan->name)
        return;
    fields = fields_inside(call, "class \"%s\"", plan->name);
    fields_allow(&fields, keys, 0);
    names_add(self->drafts->class_names, plan->name, &fields);
    if (self->drafts->classes->len > MAX_CLASSES)
        fields_fail(&fields, "one class too many; the limit is %d", MAX_CLASSES);

    plan->share.weight = fields_positive(&fields, "weight", 1);
    plan->share.fixed_count = fields_integer(&fields, "fixed_count", 1, PLAN_MAX_USERS, 0);
    plan->host = read_host(self, &fields);
    plan->wait = read_wait(&fields);
    plan->on_start = fields_function(&fields, "on_start");
    plan->on_stop = fields_function(&fields, "on_stop");
    http_options_read(self, &fields, class);
    read_work(self, &fields, class);
    lua_pushstring(call->lua, plan->name);
}
