/* What one scrape of an endpoint gave. Times are counted from the start of the run. */
#pragma once

#include <math.h>

#include "common/base/clock.h"
#include "common/plan/monitor.h"
#include "common/stats/level.h"

typedef struct {
    double value;        /* NAN if there is none */
    bool offered;        /* the endpoint has the metrics that it is made from */
    const char *problem; /* static text for the metric's name to precede, or NULL */
} scrape_reading_t;

typedef struct {
    size_t endpoint;
    usec_t from, until; /* since the scrape before; the same for the first, which covers no time */
    usec_t rates_from;  /* earlier than `from` if that one failed */
    char *error;        /* NULL if it succeeded */
    bool of_process;    /* the recognised readings are not a machine's */
    scrape_reading_t readings[]; /* one for each of the endpoint's monitors */
} scrape_t;

static inline void scrape_free(scrape_t *self)
{
    g_free(self->error);
    g_free(self);
}

G_DEFINE_AUTOPTR_CLEANUP_FUNC(scrape_t, scrape_free)
