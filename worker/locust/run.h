/* One Locust test, from its first `spawn` to its `stop`. Towards the load thread it plays the
 * master; towards Locust it sends `stats`, `exception` and the progress of spawning. */
#pragma once

#include "common/plan/bundle.h"
#include "common/plan/settings.h"
#include "proto/message.h"
#include "worker/locust/peer.h"

typedef struct locust_run locust_run_t;

typedef struct {
    bundle_t *bundle;
    const settings_t *settings; /* the worker's own */
    int64_t index;              /* from Locust's `ack` */
    locust_peer_t *peer;
    message_sink_t orders;
} locust_run_config_t;

/* A test that cannot start is reported to Locust as an exception, and is over at once. */
locust_run_t *locust_run_new(const locust_run_config_t *config, const locust_spawn_t *first);
void locust_run_destroy(locust_run_t **self);

/* Follows each `spawn`, the first included. */
void locust_run_spawn(locust_run_t *self, const locust_spawn_t *spawn);

/* Takes in one of the load thread's reports. */
void locust_run_receive(locust_run_t *self, const message_t *report);

/* Lets the users finish their iterations, for the stop timeout but no longer than `at_most`. */
void locust_run_stop(locust_run_t *self, usec_t at_most);

/* Cuts off the users that are left. */
void locust_run_finish(locust_run_t *self);

/* Whether the load has ended, and all its results have been sent. */
bool locust_run_is_over(const locust_run_t *self);
