/* Interrupts a thread that spends too much CPU time in one piece of work. The thread pays a few
 * stores for each piece: a background thread does the timing, and signals it only when overdue. */
#pragma once

#include "common/base/clock.h"

typedef struct watchdog_watch {
    usec_t limit;
    /* Runs as a signal handler on the watched thread, again and again until the work ends. */
    void (*overdue)(void *context);
    void *context;
    struct watchdog_watch *outer; /* the watchdog's */
} watchdog_watch_t;

/* Different watches may nest on one thread; the innermost is timed. */
void watchdog_begin(watchdog_watch_t *watch);
void watchdog_end(watchdog_watch_t *watch);
