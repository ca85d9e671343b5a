/* Lays the load options over the groups, fills in the defaults and draws each group's curve. */
#include <math.h>

#include "common/base/units.h"
#include "common/plan/search.h"
#include "common/scenario/loader.h"

static bool G_GNUC_PRINTF(3, 4)
    refuse(const plan_group_t *group, GError **error, const char *format, ...)
{
    va_list arguments;
    va_start(arguments, format);
    g_autofree char *cause = g_strdup_vprintf(format, arguments);
    va_end(arguments);
    return error_set(error, "%s: group \"%s\": %s", group->where, group->name, cause);
}

static usec_t stages_length(const plan_group_t *group)
{
    return group->staged ? group->curve.points[group->curve.count - 1].at : NEVER;
}

/* A plain level takes the place of stages or a shape, and lasts as long as the stages did. */
static void flatten(plan_group_t *group)
{
    group->duration = MIN(group->duration, stages_length(group));
    group->staged = false;
    group->shape = PLAN_NO_FUNCTION;
    curve_clear(&group->curve);
    group->curve = (curve_t){0};
}

/* A group that ended by its loops still ends after as many iterations. */
static void make_open(plan_group_t *group, group_load_t *load)
{
    double iterations = (double)group->loops * (double)MAX(group->users, 1);
    if (group->iterations == 0)
        group->iterations = (int64_t)MIN(iterations, (double)(INT64_MAX / 2));
    group->open = true;
    group->loops = group->users = 0;
    load->ramp_up = SETTING_UNSET;
}

static bool override_ramp(const settings_t *settings, plan_group_t *group, group_load_t *load,
                          GError **error)
{
    bool by_rate = settings->spawn_rate != SETTING_UNSET;
    if (!by_rate && settings->ramp_up == SETTING_UNSET)
        return true;
    if (group->staged || group->shape)
        return refuse(group, error, "%s does not apply to %s; add %s to replace %s",
                      by_rate ? "--spawn-rate" : "--ramp-up", group->staged ? "stages" : "a shape",
                      group->open ? "--rate" : "--users", group->staged ? "them" : "it");
    if (by_rate && group->open)
        return refuse(group, error,
                      "--spawn-rate does not apply to a rate, which starts users as "
                      "it needs them; --ramp-up ramps a rate");
    group->spawn_rate = by_rate ? settings->spawn_rate : 0;
    load->ramp_up = by_rate ? SETTING_UNSET : settings->ramp_up;
    return true;
}

static bool override(const settings_t *settings, plan_group_t *group, group_load_t *load,
                     GError **error)
{
    if (settings->rate != SETTING_UNSET) {
        flatten(group);
        if (!group->open)
            make_open(group, load);
        load->rate = settings->rate;
    }
    if (settings->users != SETTING_UNSET) {
        if (!group->open)
            flatten(group);
        group->users = settings->users;
    }
    if (settings->iterations != SETTING_UNSET) {
        group->iterations = settings->iterations;
        group->loops = 0;
    }
    if (settings->run_time != SETTING_UNSET)
        group->duration = settings->run_time;
    if (settings->run_time != SETTING_UNSET && settings->run_time <= group->delay)
        return refuse(group, error, "--run-time ends before its delay of %s does",
                      units_duration(group->delay).text);
    return override_ramp(settings, group, load, error);
}

static void hand_to_search(scenario_t *self, plan_group_t *group, group_load_t *load)
{
    flatten(group);
    search_take_group(&self->plan, group, self->settings);
    *load = (group_load_t){.ramp_up = SETTING_UNSET, .rate = self->settings->max};
}

static bool apply_settings(scenario_t *self, GError **error)
{
    const settings_t *settings = self->settings;
    self->plan.run_time = settings->run_time == SETTING_UNSET ? NEVER : settings->run_time;
    bool searches = settings->find != FIND_NOTHING;
    bool needs_target = searches || settings->group || settings->users != SETTING_UNSET ||
                        settings->rate != SETTING_UNSET || settings->iterations != SETTING_UNSET ||
                        settings->spawn_rate != SETTING_UNSET || settings->ramp_up != SETTING_UNSET;
    const plan_group_t *target =
        plan_target_group(&self->plan, settings->group, needs_target ? error : NULL);
    if (!target)
        return !needs_target;
    size_t index = (size_t)(target - self->plan.groups);
    plan_group_t *group = &self->plan.groups[index];
    if (searches)
        hand_to_search(self, group, &loader_group(self, index)->load);
    return searches || override(settings, group, &loader_group(self, index)->load, error);
}

int64_t schedule_capacity(const plan_t *plan, const plan_group_t *group)
{
    int64_t capacity = 0;
    for (size_t i = 0; i < group->class_count; i++) {
        int64_t fixed = plan->classes[group->classes[i]].share.fixed_count;
        capacity += fixed > 0 ? fixed : PLAN_MAX_USERS;
    }
    return MIN(capacity, PLAN_MAX_USERS);
}

static bool draw_rate(const plan_t *plan, plan_group_t *group, const group_load_t *load,
                      GError **error)
{
    for (size_t i = 0; i < group->class_count; i++)
        if (plan->classes[group->classes[i]].share.fixed_count > 0)
            return refuse(group, error,
                          "class \"%s\" has a fixed_count, which a rate cannot keep; "
                          "give it a group of its own",
                          plan->classes[group->classes[i]].name);

    if (group->users == 0)
        group->users = PLAN_DEFAULT_MAX_USERS;
    group->spawn_rate = INFINITY;
    if (group->staged)
        return true;
    if (load->ramp_up > 0)
        curve_add(&group->curve, 0, 0);
    curve_add(&group->curve, MAX(load->ramp_up, 0), load->rate);
    return true;
}

/* Users move between workers as fast as the steepest stage starts them. */
static void measure_stages(plan_group_t *group, int64_t capacity)
{
    curve_point_t *points = group->curve.points;
    for (size_t i = 1; i < group->curve.count; i++) {
        points[i].level = MIN(points[i].level, (double)capacity);
        double rise = points[i].level - points[i - 1].level;
        double seconds = clock_seconds(points[i].at - points[i - 1].at);
        if (rise > 0)
            group->spawn_rate = MAX(group->spawn_rate, seconds > 0 ? rise / seconds : INFINITY);
    }
    group->users = (int64_t)curve_peak(&group->curve);
}

static bool draw_ramp(plan_group_t *group, const group_load_t *load, int64_t capacity,
                      GError **error)
{
    if (group->users == 0)
        group->users = capacity < PLAN_MAX_USERS && !load->implicit ? capacity : 1;
    group->users = MIN(group->users, capacity);

    double users = (double)group->users;
    usec_t ramp = load->ramp_up != SETTING_UNSET ? load->ramp_up : load->implicit ? SECOND : 0;
    if (group->spawn_rate == 0)
        group->spawn_rate = ramp > 0 ? users / clock_seconds(ramp) : INFINITY;
    else if (users / group->spawn_rate <= clock_seconds(FIELDS_MAX_DURATION))
        ramp = llround(users / group->spawn_rate * SECOND);
    else
        return refuse(group, error, "at this spawn rate the ramp would take over a year");
    curve_add(&group->curve, 0, 0);
    curve_add(&group->curve, ramp, users);
    return true;
}

static bool draw_curve(const plan_t *plan, plan_group_t *group, const group_load_t *load,
                       GError **error)
{
    group->duration = MIN(group->duration, stages_length(group));
    group->keeps_pace = group->spawn_rate > 0;
    if (group->open)
        return draw_rate(plan, group, load, error);
    if (group->shape)
        group->spawn_rate = INFINITY;
    else if (group->staged)
        measure_stages(group, schedule_capacity(plan, group));
    else
        return draw_ramp(group, load, schedule_capacity(plan, group), error);
    return true;
}

static bool check_end(const plan_t *plan, uint32_t index, GError **error)
{
    plan_group_t *group = &plan->groups[index];
    if (plan_group_ends(group))
        return true;
    if (group->phase != PHASE_MAIN && group->open)
        return refuse(group, error, "a rate in the %s phase needs a duration or iterations",
                      plan_phase_names[group->phase]);
    if (group->phase != PHASE_MAIN) {
        group->loops = 1;
        return true;
    }
    graph_nodes_t waiting = graph_dependents(plan->group_graph, index);
    return waiting.count == 0 ||
           refuse(&plan->groups[waiting.nodes[0]], error,
                  "depends on \"%s\", which never ends; give that a duration, loops or iterations",
                  group->name);
}

static bool check_warm_up(const plan_t *plan, usec_t warm_up, GError **error)
{
    usec_t length = plan_phase_duration(plan, PHASE_MAIN);
    return warm_up < length ||
           error_set(error, "--warm-up %s leaves nothing to measure: it is part of the run's %s",
                     units_duration(warm_up).text, units_duration(length).text);
}

bool schedule_build(scenario_t *self, GError **error)
{
    if (!search_check_options(self->settings, error) || !apply_settings(self, error))
        return false;
    uint32_t counts[PHASE_TEARDOWN + 1] = {0};
    for (uint32_t i = 0; i < self->plan.group_count; i++) {
        plan_group_t *group = &self->plan.groups[i];
        group->number = ++counts[group->phase];
        if (!draw_curve(&self->plan, group, &loader_group(self, i)->load, error) ||
            !check_end(&self->plan, i, error))
            return false;
    }
    usec_t warm_up = self->settings->warm_up;
    return warm_up <= 0 || check_warm_up(&self->plan, warm_up, error);
}
