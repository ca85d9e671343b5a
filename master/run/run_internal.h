/* A run's state, and the changes to it that its ticks, reports and commands can all cause. */
#pragma once

#include "master/capacity/capacity.h"
#include "master/capacity/stages.h"
#include "master/run/collector.h"
#include "master/run/run.h"

struct run {
    run_config_t config;
    run_state_t state;
    bundle_t *bundle;
    run_context_t context;
    char **first_settings; /* as the run began: what every member loads the scenario with */
    size_t first_workers;
    char *trouble;
    usec_t deadline; /* of preparing, or of finishing */

    /* From when it begins. */
    usec_t origin;
    schedule_t *schedule;
    collector_t *collector;
    stages_t *stages;
    capacity_t *capacity;          /* NULL without --find */
    GHashTable *lost_workers;      /* their ids */
    GHashTable *hosts_with_losses; /* those that the verdict has named a lost worker of */
    usec_t halted_at;
    bool told_to_stop; /* by a command or a signal */
    char *stop_reason; /* the latest */
};

void run_set_state(run_t *self, run_state_t state);

/* Tells every member that its part is over. */
void run_order_finish(run_t *self);

/* Ends a run that has not begun. */
void run_fail(run_t *self, const char *why);

/* Keeps an event for the summary. `member` may be NULL. */
void run_note(run_t *self, usec_t now, const char *kind, const member_t *member, const char *format,
              ...) G_GNUC_PRINTF(5, 6);

/* Notes the stop as the run's ending, unless it was already on its way to its planned end. */
void run_note_ending(run_t *self, const stop_t *stop, usec_t now);

void run_stop_test(run_t *self, const stop_t *stop, bool at_once, usec_t now);

/* Stops it for something that also makes it invalid. */
void run_break_off(run_t *self, const char *reason, usec_t now);
