/* The tables' entries, for the files that fill them and that describe them. */
#pragma once

#include "master/results/tables/tables.h"
#include "master/results/totals.h"

enum { METRIC_KINDS = 3 };

typedef struct {
    name_table_key_t key; /* name, method */
    row_t row;
    series_t *series;
} request_entry_t;

typedef struct {
    uint64_t completed, interrupted, dropped, failed;
    histogram_t lateness;
} iterations_t;

typedef struct {
    row_t row;
    iterations_t iterations;
    series_t *series;
} group_entry_t;

typedef struct {
    uint64_t passed, failed, skipped;
    histogram_t durations;
    series_t *series; /* NULL until it has run */
} step_entry_t;

typedef struct {
    name_table_key_t key;
    totals_t totals;
    series_t *series; /* NULL for a counter */
} metric_t;

typedef struct {
    name_table_key_t key;
    uint64_t passed, failed;
} check_entry_t;

struct tables {
    const plan_t *plan;
    name_table_t *requests, *streams, *checks, *gauges;
    name_table_t *metrics[METRIC_KINDS]; /* in the order of their sections */
    group_entry_t *groups;
    step_entry_t **steps; /* by class, then by step */
    series_store_t *store;
    series_t *total;
    size_t histories_left;
};
