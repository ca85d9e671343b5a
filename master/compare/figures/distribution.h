/* Latencies as a summary stores them, and how exact a figure of theirs is. */
#pragma once

#include <glib.h>
#include <jansson.h>
#include <stdbool.h>

typedef struct {
    GArray *buckets;
    double count;
    bool is_out_of_order;
} distribution_t;

/* A zeroed one is empty. */
void distribution_clear(distribution_t *self);
G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(distribution_t, distribution_clear)

/* Adds [[ms, count], ...]. */
void distribution_add(distribution_t *self, const json_t *histogram);

/* Adds `count` samples, spread evenly between the percentiles of an L. */
void distribution_add_outline(distribution_t *self, const json_t *latency, double count);

/* A measure that few samples pin down, and that a few slow ones hardly move. */
#define GEOMETRIC_MEAN "geometric mean"

/* The logarithm of that, "mean", "max" or a percentile such as "p95", and its variance if the
 * samples were independent. The distribution must not be empty. */
double distribution_figure(distribution_t *self, const char *measure);
double distribution_variance(distribution_t *self, const char *measure);

/* The fewest samples in which the measure is more than the slowest of a handful. */
double distribution_samples_needed(const char *measure);

/* A time of 0 counts as a part of a microsecond. */
double distribution_log(double milliseconds);
