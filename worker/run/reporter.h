/* Tells the master what happens in a run: users coming and going, and a delta for each second. It
 * also keeps the run's clock, which is the master's. */
#pragma once

#include "worker/run/master_lease.h"
#include "worker/script/runtime.h"

typedef struct reporter reporter_t;

typedef struct {
    loop_t *loop;
    const master_lease_t *lease;
    usec_t master_time; /* of the run's start */
    runtime_t *runtime;
    recorder_t *stats;
    size_t group_count;
    message_sink_t reports;
} reporter_config_t;

reporter_t *reporter_new(const reporter_config_t *config);
void reporter_destroy(reporter_t **self);

/* Time since the run's start, negative before it; and such a time on this machine's clock. */
usec_t reporter_run_time(const reporter_t *self);
usec_t reporter_local_time(const reporter_t *self, usec_t run_time);

void reporter_note(reporter_t *self, user_event_kind_t kind, uint32_t group, int64_t seat,
                   int64_t value);

/* Sends the notes so far in this turn of the loop, rather than gather more. */
void reporter_hasten(reporter_t *self);

/* What finishes from `from` on belongs to `epoch`: the end of a warm-up, or a reset. */
void reporter_measure(reporter_t *self, int64_t epoch, usec_t from);

/* The group's last user here has ended. */
void reporter_group_stopped(reporter_t *self, uint32_t group);

/* Sends all that is left. */
void reporter_finish(reporter_t *self);
