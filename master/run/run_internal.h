/* The state that run.c, run_members.c and run_change.c share. */
#pragma once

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
    GHashTable *lost_workers; /* their ids */
    usec_t halted_at;
    bool told_to_stop; /* by a command or a signal */
    char *stop_reason; /* the latest */
};

void run_fail(run_t *self, const char *why);

/* Keeps an event for the summary. `member` may be NULL. */
void run_note(run_t *self, usec_t now, const char *kind, const member_t *member, const char *format,
              ...) G_GNUC_PRINTF(5, 6);

void run_invalidate(run_t *self, const char *reason);
void run_stop_test(run_t *self, const char *reason, bool at_once, usec_t now);

/* Sends a member that has the scenario what it needs to take part. */
void run_put_to_work(run_t *self, member_t *member, usec_t now);

/* Gives up on a member that fails to answer in time, though it is alive. */
void run_dismiss(run_t *self, member_t *member, const char *failure, usec_t now);
