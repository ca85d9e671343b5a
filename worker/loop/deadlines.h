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
} http_deadline_t;

typedef struct {
    loop_t *loop;
    loop_timer_t alarm;
    usec_t alarm_at;
    GQueue queue;
} http_deadlines_t;

void http_deadlines_add(http_deadlines_t *self, http_deadline_t *deadline, usec_t at);

/* Harmless if it has fired. */
void http_deadlines_remove(http_deadlines_t *self, http_deadline_t *deadline);

void http_deadlines_clear(http_deadlines_t *self);
