/* Timeouts that nearly never expire. Most come in order, and those share one of the loop's timers,
 * so that setting and clearing one is a few pointer moves. */
#pragma once

#include <glib.h>

#include "worker/loop/loop.h"

/* Both kinds of struct live inside their owners', zeroed but for `loop` and `timer.fire`. */
typedef struct {
    loop_timer_t timer;
    usec_t at;
    GList link; /* has data while it is in the queue */
} deadline_t;

typedef struct {
    loop_t *loop;
    loop_timer_t alarm;
    usec_t alarm_at;
    GQueue queue;
} deadlines_t;

void deadlines_add(deadlines_t *self, deadline_t *deadline, usec_t at);

/* Harmless if it has fired. */
void deadlines_remove(deadlines_t *self, deadline_t *deadline);

void deadlines_clear(deadlines_t *self);
