/* The part of a group that moves its load and its planned end, and tells the members. It shares the
 * group's state with group.c, and is for no other file. */
#pragma once

#include "master/load/group.h"
#include "master/load/group_stop.h"
#include "master/load/seats.h"
#include "master/load/shortfall_meter.h"

struct group {
    run_context_t *context;
    uint32_t index;
    const plan_group_t *plan;
    seats_t *seats;

    curve_t users, rate;
    int64_t target;       /* the users it is heading for; with stages, the most it will have */
    double spawn_rate;    /* of the latest ramp */
    double move_rate;     /* for users that change workers */
    bool keeps_pace;      /* the spawn rate was given as such, and so holds for later changes */
    bool staged, steered; /* until a change replaces the stages or the controller */
    controller_t controller;
    usec_t starts_at, changed_at, next_control_at;
    usec_t own_end, cutoff, ends_at; /* it ends at the earlier of the first two, unless stopped */

    usec_t overdue_at; /* for a setup or teardown group that has no end of its own; else NEVER */

    GHashTable *has_curves; /* members that have the present curves */
    bool members_changed;
    bool was_split_again;
    bool shrinking; /* at the latest split */

    group_stop_t *stopping; /* NULL until the group is stopped */
    usec_t stopped_at;

    shortfall_meter_t shortfall;
    usec_t out_of_work_at, last_user_end;
    usec_t planned_end; /* once it is out of work: the end that it had then */
};

/* To the members that lack the present ones. */
void group_send_curves(group_t *self);

void group_leave_stages(group_t *self, usec_t at);
bool group_level_is_final(const group_t *self, usec_t now);

/* Asks the controller, and moves users to where they belong. Fails if the controller does. */
bool group_follow_level(group_t *self, usec_t now, GError **error);
