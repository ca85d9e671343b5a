#include "cli/check/forecast.h"

#include <math.h>

/* A shape is followed no further than this, in the test's time and in CPU time. */
#define HORIZON (24 * HOUR)
#define CPU_BUDGET (2 * SECOND)

static bool play_shape(scenario_t *scenario, plan_group_t *group, usec_t cpu_deadline,
                       GError **error)
{
    usec_t run_time = group->phase == PHASE_MAIN ? scenario_plan(scenario)->run_time : NEVER;
    usec_t end = MIN(MIN(group->duration, run_time), HORIZON);
    double level = 0;
    for (usec_t at = 0; at < end; at += SECOND) {
        scenario_shape_t shape;
        if (!scenario_shape(scenario, group, at, &shape, error))
            return false;
        if (shape.ended) {
            group->duration = at;
            break;
        }
        double move = CLAMP((double)shape.users - level, -shape.spawn_rate, shape.spawn_rate);
        curve_add(&group->curve, at, level);
        level += move;
        group->users = MAX(group->users, (int64_t)ceil(level));
        curve_add(&group->curve, at + llround(fabs(move) / shape.spawn_rate * SECOND), level);
        if (clock_read(CLOCK_THREAD_CPUTIME_ID) > cpu_deadline)
            break;
    }
    return true;
}

bool forecast_init(plan_t *forecast, scenario_t *scenario, GError **error)
{
    *forecast = *scenario_plan(scenario);
    forecast->groups = g_memdup2(forecast->groups, forecast->group_count * sizeof(plan_group_t));
    usec_t cpu_deadline = clock_read(CLOCK_THREAD_CPUTIME_ID) + CPU_BUDGET;
    for (size_t i = 0; i < forecast->group_count; i++) {
        plan_group_t *group = &forecast->groups[i];
        if (group->shape && !play_shape(scenario, group, cpu_deadline, error)) {
            forecast_clear(forecast);
            return false;
        }
    }
    return true;
}

void forecast_clear(plan_t *forecast)
{
    for (size_t i = 0; i < forecast->group_count; i++)
        if (forecast->groups[i].shape)
            curve_clear(&forecast->groups[i].curve);
    g_free(forecast->groups);
    *forecast = (plan_t){0};
}
