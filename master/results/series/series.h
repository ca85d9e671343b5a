/* The history of every name of a run, within one budget. Each series is cells whose widths are
 * powers of two, and grow with the run. */
#pragma once

#include "common/plan/plan.h"
#include "master/results/series/cell.h"

enum { SERIES_MOST_POINTS = 360, SERIES_MOST_BLOCKS = 20 };

typedef enum {
    SERIES_OF_REQUESTS, /* or of a transaction: it gives points and blocks */
    SERIES_OF_GROUP,    /* only points */
    SERIES_OF_TIMES,    /* only blocks */
    SERIES_OF_STREAM,
} series_kind_t;

typedef enum {
    SERIES_ORDINARY,
    SERIES_COVERED,      /* by a threshold: it comes before the busiest */
    SERIES_FULL_HISTORY, /* it always has the most points, and they have every key */
    SERIES_TOTAL,        /* it always has its blocks */
} series_priority_t;

typedef struct series_store series_store_t;

/* Others only read it, or raise its priority when it is new. */
typedef struct {
    series_store_t *store;
    series_kind_t kind;
    series_priority_t priority;
    GArray *cells;       /* of cell_t, in order of time; there is none where nothing happened */
    int64_t most_points; /* its share of the budget */
    int64_t width;       /* of new cells */
    uint64_t count;      /* of all its times */
    size_t rank;
    bool leads, is_queued;
} series_t;

/* `origin` is the first second of the run that is measured. The plan must outlive the store. */
series_store_t *series_store_new(const plan_t *plan, int64_t origin);
void series_store_destroy(series_store_t **self);

/* The store owns the series. The key is its name in that scope of thresholds, or NULL. */
series_t *series_store_open(series_store_t *self, series_kind_t kind, scope_t scope,
                            const name_table_key_t *key);

/* Shares out the budget when that is due, and does a bounded part of the work of joining cells. */
void series_store_settle(series_store_t *self, int64_t second);

int64_t series_store_origin(const series_store_t *self);

/* How many seconds from the origin on are settled or have been reported. */
int64_t series_store_seconds(const series_store_t *self);

/* The second may be any, settled or not. */
void series_add_request(series_t *self, const delta_request_t *request, int64_t second);
void series_add_times(series_t *self, const packed_histogram_t *times, uint64_t failures,
                      int64_t second);

/* `replaced` is the `open` of an earlier record of that worker, group and second; or else 0. */
void series_add_stream(series_t *self, const delta_stream_t *stream, uint64_t replaced,
                       int64_t second);

/* The least power of two with which that many points cover the seconds. */
int64_t series_width(int64_t seconds, int64_t points);

/* A copy that has no store, and that any thread may read and free. */
series_t *series_copy(const series_t *self);
void series_free(series_t *self);
