/* The rows of all the runs, matched by name. */
#pragma once

#include <glib.h>
#include <jansson.h>
#include <stdbool.h>

enum { BEFORE, AFTER, SIDES };

/* One row in one run. It points into the summary. */
typedef struct {
    const json_t *summary;
    const json_t *latency, *histogram, *blocks; /* each may be missing */
    const json_t *own_latency;                  /* `latency` without time queued */
    double timed;                               /* the samples behind `latency` */
    double count, failures, hung;               /* the first two include the hung */
    bool is_scheduled;
} entry_t;

typedef struct {
    /* "total", "request", "transaction", "step", "timer", "stream", "iterations" or "check" */
    const char *kind;
    char *name;
    GArray *entries[SIDES]; /* of the runs in which it has any samples */
    bool may_be_in_other;   /* a later run had more names of this kind than it kept */
    bool is_share;          /* it has no times, and only the share that failed is judged */
    json_t *owned;          /* blocks that no summary has as such */
} pair_t;

/* The total comes first, then each kind in turn. */
GPtrArray *pairs_match(json_t *const summaries[SIDES]);

static inline const entry_t *pair_entry(const pair_t *self, int side, size_t index)
{
    return &g_array_index(self->entries[side], entry_t, index);
}

/* The counts of one side's runs, added up. */
entry_t pair_sum(const pair_t *self, int side);
