/* The series of the wanted metrics in one scrape, and how fast they changed since another. */
#pragma once

#include "common/base/clock.h"
#include "master/monitor/exposition.h"

enum { SNAPSHOT_MAX_SERIES = 20000 };

typedef struct {
    char *labels;
    double value, timestamp;
    bool has_rate; /* the earlier scrape had it too */
    double rate;   /* each second; NAN if the value fell, as a counter does at a restart */
} snapshot_series_t;

typedef struct snapshot snapshot_t;

snapshot_t *snapshot_new(void);
void snapshot_destroy(snapshot_t **self);

bool snapshot_add(snapshot_t *self, const exposition_sample_t *sample, GError **error);

/* Sets the rates. A series that has timestamps goes by those. */
void snapshot_compare(snapshot_t *self, const snapshot_t *earlier, usec_t elapsed);

/* Of snapshot_series_t; NULL if there are none. */
const GPtrArray *snapshot_series(const snapshot_t *self, const char *metric);
