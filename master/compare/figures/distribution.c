#include "master/compare/figures/distribution.h"

#include <math.h>

#include "master/summary/read.h"

/* What a histogram's buckets leave in doubt. */
#define RESOLUTION 0.003

enum { FARTHEST_DEVIATION = 4, FEWEST_SAMPLES = 20, OUTLINE_STEPS = 16 };

typedef struct {
    double logarithm, count;
    double rank; /* of its last sample */
} bucket_t;

void distribution_clear(distribution_t *self)
{
    g_clear_pointer(&self->buckets, g_array_unref);
}

double distribution_log(double milliseconds)
{
    return log(CLAMP(milliseconds, 0.0003, 1e12));
}

static bucket_t *bucket_at(const distribution_t *self, size_t index)
{
    return &g_array_index(self->buckets, bucket_t, index);
}

static void add_bucket(distribution_t *self, double logarithm, double count)
{
    if (count <= 0)
        return;
    if (!self->buckets)
        self->buckets = g_array_new(FALSE, FALSE, sizeof(bucket_t));
    size_t length = self->buckets->len;
    self->is_out_of_order |= length > 0 && logarithm < bucket_at(self, length - 1)->logarithm;
    self->count += count;
    bucket_t bucket = {logarithm, count, self->count};
    g_array_append_val(self->buckets, bucket);
}

void distribution_add(distribution_t *self, const json_t *histogram)
{
    const json_t *bucket;
    for (size_t i = 0; (bucket = json_array_get(histogram, i)); i++)
        add_bucket(self, distribution_log(json_number_value(json_array_get(bucket, 0))),
                   json_number_value(json_array_get(bucket, 1)));
}

static double share_below(const char *measure)
{
    return *measure == 'p' ? g_ascii_strtod(measure + 1, NULL) / 100 : g_str_equal(measure, "max");
}

void distribution_add_outline(distribution_t *self, const json_t *latency, double count)
{
    static const char *const keys[] = {"p50", "p66", "p75",   "p80",    "p90", "p95",
                                       "p98", "p99", "p99.9", "p99.99", "max"};
    double from = distribution_log(summary_number(latency, "min")), below = 0;
    for (size_t i = 0; i < G_N_ELEMENTS(keys); i++) {
        if (!summary_has(latency, keys[i]))
            continue;
        double to = distribution_log(summary_number(latency, keys[i]));
        double share = share_below(keys[i]) - below;
        for (int step = 0; step < OUTLINE_STEPS; step++)
            add_bucket(self, from + (to - from) * (step + 0.5) / OUTLINE_STEPS,
                       count * share / OUTLINE_STEPS);
        from = to;
        below += share;
    }
}

static int by_time(const void *a, const void *b)
{
    double first = ((const bucket_t *)a)->logarithm, second = ((const bucket_t *)b)->logarithm;
    return (first > second) - (first < second);
}

static void rank(distribution_t *self)
{
    g_array_sort(self->buckets, by_time);
    double so_far = 0;
    for (size_t i = 0; i < self->buckets->len; i++)
        bucket_at(self, i)->rank = so_far += bucket_at(self, i)->count;
    self->is_out_of_order = false;
}

static double quantile(distribution_t *self, double share)
{
    if (self->is_out_of_order)
        rank(self);
    double wanted = CLAMP(share, 0, 1) * self->count * (1 - 1e-12);
    size_t at = 0;
    for (size_t last = self->buckets->len - 1; at < last;) {
        size_t middle = (at + last) / 2;
        if (bucket_at(self, middle)->rank < wanted)
            at = middle + 1;
        else
            last = middle;
    }
    return bucket_at(self, at)->logarithm;
}

/* Of the milliseconds, or of their logarithms. */
static double moment(const distribution_t *self, int power, bool of_logarithms)
{
    double sum = 0;
    for (size_t i = 0; i < self->buckets->len; i++) {
        const bucket_t *bucket = bucket_at(self, i);
        sum += bucket->count *
               (of_logarithms ? pow(bucket->logarithm, power) : exp(bucket->logarithm * power));
    }
    return sum / self->count;
}

double distribution_figure(distribution_t *self, const char *measure)
{
    if (g_str_equal(measure, GEOMETRIC_MEAN))
        return moment(self, 1, true);
    return g_str_equal(measure, "mean") ? log(moment(self, 1, false))
                                        : quantile(self, share_below(measure));
}

/* A percentile's rank is binomial. The steepest slope within its reach is taken, because one that
 * lies near a gap, as between a cache's hits and misses, can jump across it. */
static double percentile_error(distribution_t *self, double share)
{
    share = fmin(share, 1 - 0.5 / self->count);
    double deviation = sqrt(share * (1 - share) / self->count), middle = quantile(self, share);
    double error = 0;
    for (int steps = 1; steps <= FARTHEST_DEVIATION; steps++) {
        error = fmax(error, (quantile(self, share + steps * deviation) - middle) / steps);
        error = fmax(error, (middle - quantile(self, share - steps * deviation)) / steps);
    }
    return error;
}

double distribution_variance(distribution_t *self, const char *measure)
{
    double others = fmax(self->count - 1, 1), variance;
    if (g_str_equal(measure, GEOMETRIC_MEAN))
        variance = (moment(self, 2, true) - pow(moment(self, 1, true), 2)) / others;
    else if (g_str_equal(measure, "mean"))
        variance = (moment(self, 2, false) / pow(moment(self, 1, false), 2) - 1) / others;
    else
        variance = pow(percentile_error(self, share_below(measure)), 2);
    return fmax(variance, RESOLUTION * RESOLUTION);
}

double distribution_samples_needed(const char *measure)
{
    return *measure == 'p' ? round(1 / (1 - share_below(measure))) : FEWEST_SAMPLES;
}
