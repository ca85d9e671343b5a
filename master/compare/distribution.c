#include "master/compare/distribution.h"

#include <math.h>

#include "master/summary/read.h"

/* What a histogram's buckets leave in doubt. */
#define RESOLUTION 0.003

enum { FARTHEST_DEVIATION = 4, FEWEST_SAMPLES = 20 };

typedef struct {
    double milliseconds, count;
    double rank; /* of its last sample */
} bucket_t;

void distribution_clear(distribution_t *self)
{
    g_clear_pointer(&self->buckets, g_array_unref);
}

double distribution_log(double milliseconds)
{
    return log(CLAMP(milliseconds, 0.001, 1e12));
}

static void add_bucket(distribution_t *self, double milliseconds, double count)
{
    if (!self->buckets)
        self->buckets = g_array_new(FALSE, FALSE, sizeof(bucket_t));
    self->count += count;
    bucket_t bucket = {CLAMP(milliseconds, 0.001, 1e12), count, self->count};
    g_array_append_val(self->buckets, bucket);
}

void distribution_add(distribution_t *self, const json_t *histogram)
{
    const json_t *bucket;
    for (size_t i = 0; (bucket = json_array_get(histogram, i)); i++) {
        double count = json_number_value(json_array_get(bucket, 1));
        if (count > 0)
            add_bucket(self, json_number_value(json_array_get(bucket, 0)), count);
    }
}

static double share_below(const char *measure)
{
    return *measure == 'p' ? g_ascii_strtod(measure + 1, NULL) / 100 : g_str_equal(measure, "max");
}

void distribution_outline(distribution_t *self, const json_t *latency, double count)
{
    static const char *const keys[] = {"min", "p50", "p66", "p75",   "p80",    "p90",
                                       "p95", "p98", "p99", "p99.9", "p99.99", "max"};
    self->is_outline = self->is_ranked = true;
    for (size_t i = 0; i < G_N_ELEMENTS(keys); i++)
        if (summary_has(latency, keys[i]) || g_str_equal(keys[i], "max"))
            add_bucket(self, summary_number(latency, keys[i]),
                       share_below(keys[i]) * count - self->count);
}

static bucket_t *bucket_at(const distribution_t *self, size_t index)
{
    return &g_array_index(self->buckets, bucket_t, index);
}

static int by_time(const void *a, const void *b)
{
    double first = ((const bucket_t *)a)->milliseconds,
           second = ((const bucket_t *)b)->milliseconds;
    return (first > second) - (first < second);
}

static void rank(distribution_t *self)
{
    g_array_sort(self->buckets, by_time);
    double so_far = 0;
    for (size_t i = 0; i < self->buckets->len; i++)
        bucket_at(self, i)->rank = so_far += bucket_at(self, i)->count;
    self->is_ranked = true;
}

static double quantile(distribution_t *self, double share)
{
    if (!self->is_ranked)
        rank(self);
    double wanted = CLAMP(share, 0, 1) * self->count * (1 - 1e-12);
    size_t at = 0;
    while (at + 1 < self->buckets->len && bucket_at(self, at)->rank < wanted)
        at++;
    const bucket_t *bucket = bucket_at(self, at);
    if (!self->is_outline || at == 0 || bucket->count <= 0)
        return log(bucket->milliseconds);
    return log(bucket->milliseconds) - log(bucket->milliseconds / bucket[-1].milliseconds) *
                                           (bucket->rank - wanted) / bucket->count;
}

static double moment(const distribution_t *self, int power)
{
    double sum = 0;
    for (size_t i = 0; i < self->buckets->len; i++)
        sum += pow(bucket_at(self, i)->milliseconds, power) * bucket_at(self, i)->count;
    return sum / self->count;
}

double distribution_figure(distribution_t *self, const char *measure)
{
    return g_str_equal(measure, "mean") ? log(moment(self, 1))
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
    double variance = g_str_equal(measure, "mean")
                          ? (moment(self, 2) / pow(moment(self, 1), 2) - 1) / self->count
                          : pow(percentile_error(self, share_below(measure)), 2);
    return fmax(variance, RESOLUTION * RESOLUTION);
}

double distribution_samples_needed(const char *measure)
{
    return *measure == 'p' ? round(1 / (1 - share_below(measure))) : FEWEST_SAMPLES;
}
