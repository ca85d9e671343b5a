#include "cli/import/jmeter/schedule.h"

#include "cli/import/jmeter/expression/expression.h"
#include "cli/import/jmeter/expression/function.h"

typedef struct {
    jmx_t *jmx;
    lua_writer_t *writer;
    const element_t *element;
    jmx_group_t *group;
    jmx_schedule_t *result;
    GPtrArray *keys;
} planner_t;

/* Every process must declare the same schedule, so it cannot rest on chance or the clock. */
static jmx_value_t known_number(const planner_t *self, jmx_value_t value, const char *what)
{
    if (value.when >= VALUE_DRAWN)
        jmx_gap(self->jmx, self->element, "%s is known only during the run, and is taken as 1",
                what);
    if (value.when >= VALUE_DRAWN || jmx_is_unsupported(value))
        value = jmx_literal(self->jmx, "1");
    return jmx_as_number(self->jmx, value);
}

static jmx_value_t setting(const planner_t *self, const char *property)
{
    return known_number(self, jmx_property(self->jmx, self->element, property), property);
}

/* One that is worked out at load is taken to be in order. */
static double usual(jmx_value_t number)
{
    return number.usual ? g_ascii_strtod(number.usual, NULL) : 1;
}

static bool is_zero(jmx_value_t number)
{
    return number.when == VALUE_LITERAL && usual(number) == 0;
}

/* A 0 given with -e is passed on, to be refused rather than taken for no limit. */
static void add_limit(const planner_t *self, const char *key, jmx_value_t count)
{
    if (count.when != VALUE_LITERAL)
        writer_add(self->writer, self->keys, "%s = limit(%s)", key, count.lua);
    else if (usual(count) > 0)
        writer_add(self->writer, self->keys, "%s = %s", key, count.lua);
}

/* A count that is 0 unless -e says otherwise makes the group optional. */
static bool runs(const planner_t *self, jmx_value_t count, bool may_be_negative)
{
    if (usual(count) >= 1 || (may_be_negative && usual(count) < 0))
        return true;
    if (count.when < VALUE_AT_LOAD) {
        jmx_note(self->jmx, self->element, "\"%s\" has no threads or loops, and is left out",
                 self->element->label);
        return false;
    }
    jmx_note(self->jmx, self->element, "\"%s\" runs only if -e gives it threads and loops",
             self->element->label);
    const char *before = self->result->only_if;
    self->result->only_if =
        writer_format(self->writer, "%s%s%s %s 0", before ? before : "", before ? " and " : "",
                      count.lua, may_be_negative ? "~=" : ">");
    return true;
}

static bool add_loops(const planner_t *self)
{
    jmx_value_t loops = setting(self, "LoopController.loops");
    add_limit(self, "loops", loops);
    self->group->repeats = loops.when > VALUE_CONSTANT || usual(loops) != 1;
    return runs(self, loops, true);
}

static void add_scheduler(const planner_t *self)
{
    const element_t *element = self->element;
    jmx_value_t delay = setting(self, "ThreadGroup.delay");
    jmx_value_t duration = setting(self, "ThreadGroup.duration");
    if (usual(delay) < 0 && !element_flag(element, "ThreadGroup.delayedStart", false))
        jmx_gap(self->jmx, element, "its delay is negative, so JMeter would not start it");
    if (usual(duration) <= 0 && duration.when < VALUE_AT_LOAD)
        jmx_gap(self->jmx, element, "its scheduler has no duration, so JMeter would not start it");
    add_limit(self, "delay", delay);
    add_limit(self, "duration", duration);
}

static bool standard(const planner_t *self)
{
    jmx_value_t users = setting(self, "ThreadGroup.num_threads");
    jmx_value_t ramp = setting(self, "ThreadGroup.ramp_time");
    self->group->users = users.lua;
    writer_add(self->writer, self->keys, "users = %s", users.lua);
    if (ramp.when != VALUE_LITERAL || usual(ramp) > 0)
        writer_add(self->writer, self->keys, "ramp_up = %s", usual(ramp) < 0 ? "0" : ramp.lua);
    if (!runs(self, users, false) || !add_loops(self))
        return false;
    if (jmx_flag(self->jmx, self->element, "ThreadGroup.scheduler", false))
        add_scheduler(self);
    return true;
}

static const char *stage(const planner_t *self, const char *kind, const char *level,
                         const char *over)
{
    return writer_format(self->writer, "{ %s = %s, over = %s }", kind, level, over);
}

static void add_stages(const planner_t *self, const char *function, const GPtrArray *items)
{
    writer_add(self->writer, self->keys, "stages = %s%s%s", function, *function ? " " : "",
               writer_tall_table(self->writer, items));
}

enum { ROW_USERS, ROW_DELAY, ROW_RAMP_UP, ROW_HOLD, ROW_RAMP_DOWN, ROW_LENGTH };

static void add_only_row(const planner_t *self, const jmx_value_t *cells)
{
    GPtrArray *stages = writer_list(self->writer);
    writer_push(stages, stage(self, "users", cells[ROW_USERS].lua, cells[ROW_RAMP_UP].lua));
    writer_push(stages, stage(self, "users", cells[ROW_USERS].lua, cells[ROW_HOLD].lua));
    if (!is_zero(cells[ROW_RAMP_DOWN]))
        writer_push(stages, stage(self, "users", "0", cells[ROW_RAMP_DOWN].lua));
    add_limit(self, "delay", cells[ROW_DELAY]);
    add_stages(self, "", stages);
}

static bool ultimate(const planner_t *self)
{
    lua_writer_t *writer = self->writer;
    const GPtrArray *rows = element_list(self->element, "ultimatethreadgroupdata");
    GPtrArray *waves = writer_list(writer), *counts = writer_list(writer);
    jmx_value_t cells[ROW_LENGTH], total = {0};
    double users = 0;
    for (guint i = 0; i < rows->len; i++) {
        for (guint j = 0; j < ROW_LENGTH; j++)
            cells[j] = known_number(
                self, jmx_property(self->jmx, element_cell(rows->pdata[i], j), ""), "a row");
        writer_add(writer, waves,
                   "{ users = %s, delay = %s, ramp_up = %s, hold = %s, ramp_down = %s }",
                   cells[ROW_USERS].lua, cells[ROW_DELAY].lua, cells[ROW_RAMP_UP].lua,
                   cells[ROW_HOLD].lua, cells[ROW_RAMP_DOWN].lua);
        writer_push(counts, cells[ROW_USERS].lua);
        users += usual(cells[ROW_USERS]);
        total.when = MAX(total.when, cells[ROW_USERS].when);
    }
    total.usual = writer_number(writer, users);
    total.lua = total.when == VALUE_LITERAL ? total.usual
                : counts->len == 1
                    ? counts->pdata[0]
                    : writer_format(writer, "(%s)", writer_join(writer, counts, " + "));
    self->group->users = total.lua;
    if (rows->len == 1)
        add_only_row(self, cells);
    else
        add_stages(self, "overlaid", waves);
    return runs(self, total, false) && add_loops(self);
}

static bool stepping(const planner_t *self)
{
    static const char *const settings[][2] = {{"users", "ThreadGroup.num_threads"},
                                              {"first", "Start users count burst"},
                                              {"start", "Start users count"},
                                              {"start_every", "Start users period"},
                                              {"ramp_up", "rampUp"},
                                              {"hold", "flighttime"},
                                              {"stop", "Stop users count"},
                                              {"stop_every", "Stop users period"}};
    GPtrArray *items = writer_list(self->writer);
    for (size_t i = 0; i < G_N_ELEMENTS(settings); i++)
        writer_add(self->writer, items, "%s = %s", settings[i][0],
                   setting(self, settings[i][1]).lua);
    jmx_value_t users = setting(self, "ThreadGroup.num_threads");
    self->group->users = users.lua;
    add_limit(self, "delay", setting(self, "Threads initial delay"));
    add_stages(self, "stepping", items);
    return runs(self, users, false) && add_loops(self);
}

static bool counts_minutes(const planner_t *self)
{
    return strcmp(element_text(self->element, "Unit"), "M") == 0;
}

static const char *seconds(const planner_t *self, const char *property)
{
    jmx_value_t time = setting(self, property);
    if (!counts_minutes(self))
        return time.lua;
    return time.when == VALUE_LITERAL ? writer_number(self->writer, usual(time) * 60)
                                      : writer_format(self->writer, "%s * 60", time.lua);
}

/* The Concurrency and Arrivals groups rise to a level, evenly or in steps, and hold it. */
static void add_rise(const planner_t *self, const char *kind, const char *level)
{
    const char *ramp = seconds(self, "RampUp"), *hold = seconds(self, "Hold");
    jmx_value_t steps = setting(self, "Steps");
    if (usual(setting(self, "Iterations")) > 0)
        jmx_gap(self->jmx, self->element,
                "its users go on after their iterations; JMeter replaces them with new ones");
    if (g_ascii_strcasecmp(element_text(self->element, "ThreadGroup.on_sample_error"),
                           "stopthread") == 0)
        jmx_gap(self->jmx, self->element, "a user that an error stops is not replaced");
    GPtrArray *items = writer_list(self->writer);
    if (is_zero(steps)) {
        writer_push(items, stage(self, kind, level, ramp));
        writer_push(items, stage(self, kind, level, hold));
    } else {
        writer_add(self->writer, items, "%s = %s, ramp_up = %s, steps = %s, hold = %s", kind, level,
                   ramp, steps.lua, hold);
    }
    add_stages(self, is_zero(steps) ? "" : "stairs", items);
}

static bool concurrency(const planner_t *self)
{
    jmx_value_t users = setting(self, "TargetLevel");
    self->group->users = users.lua;
    add_rise(self, "users", users.lua);
    return runs(self, users, false);
}

static bool arrivals(const planner_t *self)
{
    jmx_value_t rate = setting(self, "TargetLevel"), most = setting(self, "ConcurrencyLimit");
    if (usual(setting(self, "ArrivalsLimit")) > 0)
        add_limit(self, "iterations", setting(self, "ArrivalsLimit"));
    self->group->users = usual(most) > 0 ? most.lua : "10000";
    self->group->is_open = true;
    writer_add(self->writer, self->keys, "max_users = %s", self->group->users);
    add_rise(self, "rate",
             writer_format(self->writer, "%s%s", rate.lua, counts_minutes(self) ? " / 60" : ""));
    return usual(rate) > 0 || runs(self, rate, false);
}

bool jmx_schedule(jmx_t *self, jmx_group_t *group, jmx_schedule_t *schedule)
{
    static const struct {
        const char *type;
        bool (*plan)(const planner_t *self);
    } kinds[] = {
        {"ThreadGroup", standard},         {"SetupThreadGroup", standard},
        {"PostThreadGroup", standard},     {"UltimateThreadGroup", ultimate},
        {"SteppingThreadGroup", stepping}, {"ConcurrencyThreadGroup", concurrency},
        {"ArrivalsThreadGroup", arrivals},
    };
    planner_t planner = {self, self->writer, group->element, group, schedule, schedule->keys};
    for (size_t i = 0; i < G_N_ELEMENTS(kinds); i++) {
        if (!element_is(group->element, kinds[i].type))
            continue;
        group->repeats = true;
        group->has_waves = kinds[i].plan == ultimate;
        return kinds[i].plan(&planner);
    }
    jmx_gap(self, group->element, "its schedule is not supported; write it as `stages` or `rate`");
    writer_push(schedule->keys, "users = 1");
    writer_push(schedule->keys, "loops = 1");
    group->users = "1";
    return true;
}
