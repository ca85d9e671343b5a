/* One group while it runs: its level over time, its seats, and its end. Times are counted from the
 * start of the run. */
#pragma once

#include "master/load/controller.h"
#include "master/load/ticket_pool.h"
#include "master/load/user_counts.h"
#include "master/verdict/shortfall.h"
#include "master/workers/members.h"

typedef struct group group_t;

/* When a group began its stages, and when it left them early; each NEVER until then. */
typedef struct {
    usec_t from, until;
} staged_time_t;

/* What the groups of a run share. */
typedef struct {
    scenario_t *scenario;
    const plan_t *plan;
    settings_t *settings;
    members_t members;
    user_counts_t *user_counts;
    ranges_t user_ids;
    ticket_pool_t **pools;   /* by number; NULL where the plan needs none */
    shortfall_t *shortfalls; /* for each group */
    staged_time_t *staged;   /* likewise */
    controller_t search;     /* for the group that is searched */
} run_context_t;

/* How far ahead to plan a start, so that the orders are everywhere in time. */
usec_t group_lead(const run_context_t *context, int64_t users);

/* The group's delay begins at `at`. It ends by `cutoff` at the latest, which may be NEVER. */
group_t *group_start(run_context_t *context, uint32_t index, usec_t at, usec_t cutoff);
void group_destroy(group_t **self);

/* Fails if the group's controller does, or if it cuts off a setup or teardown that is overdue.
 */
bool group_tick(group_t *self, usec_t now, GError **error);

/* The part of a tick that ends a group whose time is up or whose work is done. */
void group_end_if_due(group_t *self, usec_t now);

/* Applies the users, rate and pace that `changes` has set. */
void group_change(group_t *self, const settings_t *changes, usec_t now);

/* From the next cutoff on, only that or its last stage ends the group. */
void group_drop_duration(group_t *self);
void group_cut_off_at(group_t *self, usec_t cutoff, usec_t now);

/* Iterations in progress may go on until `deadline`. */
void group_end(group_t *self, usec_t now, usec_t deadline);

/* A member has begun to work, begun to leave or gone. */
void group_members_changed(group_t *self, const member_t *member);

/* What members report. They fail on what the member cannot rightly report. */
bool group_seat_event(group_t *self, const member_t *member, const message_user_row_t *event);
bool group_member_stopped(group_t *self, const member_t *member);

/* Gives up the seats and user ids of a group that is over. Only group_intended and
 * group_count_shortfall may follow. */
void group_vacate(group_t *self, usec_t now);

bool group_has_begun(const group_t *self, usec_t now);
bool group_is_stopping(const group_t *self);
bool group_is_over(const group_t *self);

/* Whether it has the users it should have, where it should have them. */
bool group_is_steady(const group_t *self, usec_t now);

/* A member that should long since have stopped its users, or NULL. */
member_t *group_straggler(const group_t *self, usec_t now);

/* When it was told to end, or 0 if it ran out of work. */
usec_t group_stopped_at(const group_t *self);

double group_spawn_rate(const group_t *self);

/* The users that it is heading for, or with stages the most; 0 under a rate. */
int64_t group_planned_users(const group_t *self);

/* A user of the group has ended. */
void group_note_user_end(group_t *self, usec_t at);

/* Brings the context's shortfall up to `until`, to which every member has reported. Ask for each
 * span in turn. */
void group_count_shortfall(group_t *self, usec_t measured_from, usec_t from, usec_t until);

/* What was planned for a span of time: the users at its end, or the arrivals during it. */
double group_intended(const group_t *self, usec_t from, usec_t until);
