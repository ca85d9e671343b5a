/* One worker's part in one run: the loaded scenario, a spawner for each group, and the reports. */
#pragma once

#include "common/plan/bundle.h"
#include "proto/message.h"
#include "worker/loop/loop.h"
#include "worker/run/master_lease.h"

typedef struct worker_run worker_run_t;

typedef struct {
    loop_t *loop;
    const char *worker_id;
    const master_lease_t *lease;
    int64_t run, member;
    message_sink_t reports;
    void (*drained)(void *context); /* after worker_run_drain, from the loop; it may end the run */
    void *context;
} worker_run_config_t;

/* Takes over the bundle, even if it fails. */
worker_run_t *worker_run_new(const worker_run_config_t *config, const message_prepare_t *order,
                             bundle_t *bundle, GError **error);

/* Cuts off the users that are left, sends the last reports and frees the run. Returns what was
 * written to throng.shared and not yet reported, which the caller frees; or NULL. */
char *worker_run_end(worker_run_t **self);

/* Orders that do not fit the plan or the moment are ignored. */
void worker_run_receive(worker_run_t *self, const message_t *order);

bool worker_run_has_begun(const worker_run_t *self);

/* Stops every user gracefully and starts no more. */
void worker_run_drain(worker_run_t *self);
