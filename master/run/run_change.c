/* `start` during a run: what may change, and what may not. */
#include "master/run/run.h"

#include "common/base/units.h"
#include "master/run/preflight.h"
#include "master/run/run_internal.h"

static const char *const changeable[] = {"users",    "spawn-rate", "ramp-up", "rate",
                                         "run-time", "group",      NULL};

static char *name_in(const char *entry)
{
    return g_strndup(entry, strcspn(entry, "="));
}

/* Scripts repeat their whole command line, so any option may be given again unchanged. */
static bool check_changeable(const run_t *self, const settings_t *changes, GError **error)
{
    for (guint i = 0; i < changes->given->len; i++) {
        const char *entry = changes->given->pdata[i];
        g_autofree char *name = name_in(entry);
        if (!g_strv_contains(changeable, name) &&
            !g_strv_contains((const char *const *)self->first_settings, entry))
            return error_set(error, "--%s cannot change during a run; stop it first", name);
    }
    return true;
}

static bool changes_load(const settings_t *changes)
{
    return changes->users != SETTING_UNSET || changes->rate != SETTING_UNSET ||
           changes->spawn_rate != SETTING_UNSET || changes->ramp_up != SETTING_UNSET;
}

static const plan_group_t *target_of(const run_t *self, const settings_t *changes, GError **error)
{
    const char *name = changes->group ? changes->group : self->context.settings->group;
    return plan_target_group(self->context.plan, name, error);
}

static bool change_group(run_t *self, const settings_t *changes, usec_t now, GError **error)
{
    const plan_t *plan = self->context.plan;
    const plan_group_t *target = target_of(self, changes, error);
    if (!target)
        return false;
    group_t *group = schedule_group(self->schedule, target - plan->groups);
    if (!group || group_is_stopping(group))
        return error_set(error, "the group '%s' is not running just now", target->name);
    if (changes->rate != SETTING_UNSET && !target->open)
        return error_set(error,
                         "the group '%s' is driven by users; stop the run to give it a --rate",
                         target->name);
    if (changes->spawn_rate != SETTING_UNSET && target->open)
        return error_set(error,
                         "the group '%s' is driven by a rate, so -r does not apply; use --ramp-up",
                         target->name);
    if (changes->users != SETTING_UNSET &&
        !preflight_check(plan, target, changes->users, self->config.registry, error))
        return false;

    group_change(group, changes, now - self->origin);
    if (changes->rate != SETTING_UNSET)
        run_note(self, now, "resize", NULL, "%s: %g iterations a second", target->name,
                 changes->rate);
    if (changes->users != SETTING_UNSET)
        run_note(self, now, "resize", NULL, "%s: %s users", target->name,
                 units_count(changes->users).text);
    return true;
}

/* As at the start, it ends the main phase, and replaces the duration of the group it is for. */
static bool change_run_time(run_t *self, const settings_t *changes, usec_t now, GError **error)
{
    const plan_group_t *target = target_of(self, changes, changes->group ? error : NULL);
    if (!target && changes->group)
        return false;
    group_t *group =
        target ? schedule_group(self->schedule, target - self->context.plan->groups) : NULL;
    if (group)
        group_drop_duration(group);
    usec_t elapsed = now - self->origin;
    usec_t end = MAX(elapsed, 0) + changes->run_time;
    schedule_end_at(self->schedule, end, elapsed);
    results_set_planned_duration(
        collector_results(self->collector),
        MIN(end + plan_phase_duration(self->context.plan, PHASE_TEARDOWN), NEVER));
    return true;
}

static bool apply(run_t *self, const settings_t *changes, usec_t now, GError **error)
{
    if (self->state != RUN_GOING || schedule_is_stopping(self->schedule))
        return error_set(error, "the run is stopping; start another once it has stopped");
    if (self->capacity)
        return error_set(error, "a search is going, and sets the load itself; stop it first");
    if (schedule_main_start(self->schedule) == NEVER)
        return error_set(error, "the run is in its setup phase; change it once that is over");
    if (!changes_load(changes) && changes->run_time == SETTING_UNSET)
        return error_set(error,
                         "a run is going; give -u, -r, --rate or -t to change it, or stop it");
    return check_changeable(self, changes, error) &&
           (!changes_load(changes) || change_group(self, changes, now, error)) &&
           (changes->run_time == SETTING_UNSET || change_run_time(self, changes, now, error));
}

bool run_change(run_t *self, char *const *arguments, usec_t now, GError **error)
{
    settings_t *changes = settings_new();
    bool changed = settings_apply(changes, arguments, error) && apply(self, changes, now, error);
    for (guint i = 0; changed && i < changes->given->len; i++) {
        char *entry[] = {changes->given->pdata[i], NULL};
        g_autofree char *name = name_in(entry[0]);
        if (g_strv_contains(changeable, name))
            settings_apply(self->context.settings, entry, NULL);
    }
    settings_destroy(&changes);
    return changed;
}
