/* Starts a run's groups in the order of their phases and dependencies, and ends them. Times are
 * counted from the start of the run. */
#pragma once

#include "master/load/group.h"
#include "master/results/inputs.h"

typedef struct schedule schedule_t;

/* The first groups start at time 0, on the first tick. */
schedule_t *schedule_new(run_context_t *context);
void schedule_destroy(schedule_t **self);

/* Fails if a group's tick does. */
bool schedule_tick(schedule_t *self, usec_t now, GError **error);

/* After news of one group: ends it if it is done and starts those that wait for it, without waiting
 * for the next tick. */
void schedule_attend(schedule_t *self, int64_t index, usec_t now);

/* Ends the present phase. After a graceful stop of an earlier phase, teardown still runs. */
void schedule_stop(schedule_t *self, usec_t now, bool at_once);

/* Ends the main phase at that time instead. */
void schedule_end_at(schedule_t *self, usec_t at, usec_t now);

void schedule_members_changed(schedule_t *self, const member_t *member);

/* Takes in what setup users wrote to throng.shared, for the groups that start later. */
bool schedule_share(schedule_t *self, const char *json, GError **error);

/* The group with that index in the plan, while it runs; else NULL. */
group_t *schedule_group(const schedule_t *self, int64_t index);

/* When the main phase began, or NEVER. */
usec_t schedule_main_start(const schedule_t *self);

/* Whether the main phase is ending or over. */
bool schedule_is_stopping(const schedule_t *self);
bool schedule_is_tearing_down(const schedule_t *self);
bool schedule_is_steady(const schedule_t *self, usec_t now);
bool schedule_is_over(const schedule_t *self);

/* The latest time at which a group was told to end. */
usec_t schedule_stopped_at(const schedule_t *self);

/* Whether the main phase ended because no user was left, and not because its time was up. */
bool schedule_ran_out_of_users(const schedule_t *self);

/* Summed over the running groups that are driven by users. */
int64_t schedule_planned_users(const schedule_t *self, usec_t now);

/* group_count_shortfall for every group. Call it before schedule_intended for that second. */
void schedule_count_shortfall(schedule_t *self, usec_t measured_from, usec_t from, usec_t until);

member_t *schedule_straggler(const schedule_t *self, usec_t now);

/* How many groups are running. A tick takes time in proportion. */
size_t schedule_group_count(const schedule_t *self);

/* Users a second, summed over the running groups that have a pace. */
double schedule_spawn_rate(const schedule_t *self);

/* Fills in what was planned for that second. Ask for each second in turn. */
void schedule_intended(schedule_t *self, int64_t second, results_load_t *load);
