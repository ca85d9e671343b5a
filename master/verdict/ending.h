/* How a run came to its end. */
#pragma once

#include <jansson.h>
#include <stdbool.h>

#include "common/base/clock.h"

typedef enum {
    ENDED_PLANNED,
    ENDED_STOPPED,
    ENDED_SIGNAL,
    ENDED_THRESHOLD,
    ENDED_ERROR,
    ENDED_OUT_OF_DATA,
} ended_t;

typedef struct {
    ended_t cause;
    const char *reason;
    int signal; /* with ENDED_SIGNAL */
} stop_t;

typedef struct {
    stop_t stop;
    usec_t at;
    bool early; /* the run had a planned end, and this came before it */
} ending_t;

/* Sets "ended", "signal" and "ended_early", from the planned figures that the summary has. */
void ending_describe(const ending_t *self, json_t *summary);
