/* What a worker's two threads share. The load thread runs users and knows only typed messages. The
 * control thread talks to a master, so a busy or stuck script is never mistaken for a dead worker.
 *
 * A run, as the load thread expects it: `prepare`; (`need` comes back;) `file`s; (`prepared`;)
 * `begin`; for each group `hatch` and `seat`, later `stop`; (`group_stopped`;) `finish`, which
 * cuts off any users that are left; (the last `stats`, `client_stopped`). `reconnect` tells it that
 * the master was lost. To `quit`, or after draining on a signal, it answers `quit`. */
#pragma once

#include "worker/loop/loop.h"
#include "worker/loop/mailbox.h"
#include "worker/run/master_lease.h"

typedef struct {
    char *worker_id;
    mailbox_t *orders;  /* to the load thread */
    mailbox_t *reports; /* from it */
    master_lease_t lease;
    _Atomic usec_t prepared_at; /* when a scenario was last loaded; NEVER while one is */
    loop_t *loop;               /* the load thread's: only to ask for its lag */
} threads_t;

/* The control thread's work. It ends on passing on the load thread's `quit`, or on failure. */
typedef bool threads_serve_fn(threads_t *threads, const void *context, GError **error);

/* Runs the load loop on this thread and `serve` on another, until both are done. */
bool threads_run(threads_serve_fn *serve, const void *context, GError **error);
