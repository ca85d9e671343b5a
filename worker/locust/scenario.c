#include "worker/locust/scenario.h"

#include <inttypes.h>

static bool check_own_settings(const settings_t *own, GError **error)
{
    static const char *const MASTERS[] = {
        "users",   "spawn-rate",  "ramp-up",   "run-time",           "rate", "iterations",
        "warm-up", "reset-stats", "threshold", "allow-lost-workers", "find", NULL};
    for (size_t i = 0; i < own->given->len; i++) {
        const char *entry = own->given->pdata[i];
        g_autofree char *name = g_strndup(entry, strcspn(entry, "="));
        if (g_strv_contains(MASTERS, name))
            return error_set(error,
                             "--%s does not go with --locust: the Locust master "
                             "schedules and judges the test",
                             name);
    }
    return true;
}

static bool set_if_given(settings_t *settings, const char *name, const char *value, GError **error)
{
    return !value || settings_set(settings, name, value, error);
}

static bool adopt_settings(settings_t *settings, const settings_t *own, const locust_spawn_t *spawn,
                           GError **error)
{
    g_auto(GStrv) given = settings_given(own);
    g_autofree char *seed = g_strdup_printf("%d", g_random_int_range(1, INT32_MAX));
    g_autofree char *grace = g_strdup_printf("%" PRId64 "ms", spawn->stop_timeout / MILLISECOND);
    return settings_set(settings, "seed", seed, error) &&
           set_if_given(settings, "host", own->host ? NULL : spawn->host, error) &&
           set_if_given(settings, "tags", spawn->tags, error) &&
           set_if_given(settings, "exclude-tags", spawn->exclude_tags, error) &&
           set_if_given(settings, "stop-timeout", spawn->stop_timeout > 0 ? grace : NULL, error) &&
           settings_apply(settings, given, error);
}

static bool check_groups(const plan_t *plan, GError **error)
{
    const plan_group_t *group = &plan->groups[plan->group_count - 1];
    if (plan->group_count > 1)
        return error_set(error,
                         "%s: a Locust master runs one set of users, so with --locust "
                         "a scenario can have only one group",
                         group->where);
    if (group->open || group->iterations > 0)
        return error_set(error,
                         "%s: group \"%s\": a Locust master only counts users, so `%s` "
                         "does not go with --locust",
                         group->where, group->name, group->open ? "rate" : "iterations");
    return true;
}

bool locust_scenario_load(locust_scenario_t *self, bundle_t *bundle, const settings_t *own,
                          const locust_spawn_t *spawn, GError **error)
{
    *self = (locust_scenario_t){.settings = settings_new()};
    if (!check_own_settings(own, error) || !adopt_settings(self->settings, own, spawn, error))
        return false;
    self->scenario = scenario_load(bundle, self->settings, 0, error);
    if (!self->scenario)
        return false;
    self->plan = scenario_plan(self->scenario);
    return check_groups(self->plan, error);
}

void locust_scenario_clear(locust_scenario_t *self)
{
    scenario_destroy(&self->scenario);
    settings_destroy(&self->settings);
    self->plan = NULL;
}

bool locust_scenario_has_unused_parts(const locust_scenario_t *self)
{
    const plan_group_t *group = self->plan->groups;
    return self->plan->threshold_count > 0 || group->users > 1 || group->staged ||
           group->shape != PLAN_NO_FUNCTION || group->delay > 0 || group->duration != NEVER;
}
