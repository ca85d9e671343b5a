/* A thousand request names whose latencies are spread widely, for the summary's budget. */
#pragma once

#include <math.h>

#include "common/base/rng.h"
#include "tests/support/results_fixture.h"

enum { WIDE_NAMES = 1000, TEN_HOURS = 36000 };

/* Log-normal about 50 ms, with p99 at ten times that. All have waited, and 2% fail. */
static inline void record_wide(rng_t *rng, int names, int count)
{
    for (int i = 0; i < names; i++) {
        g_autofree char *name = g_strdup_printf("/api/v2/customers/:id/resource-%d", i);
        for (int n = 0; n < count; n++) {
            double normal = sqrt(-2 * log(1 - rng_uniform(rng))) * cos(2 * G_PI * rng_uniform(rng));
            usec_t latency = (usec_t)(50 * MS * exp(normal));
            sample_t sample = rng_below(rng, 50) ? success(latency)
                                                 : failure(latency, FAILURE_STATUS, "HTTP 503");
            sample.lateness = (usec_t)rng_below(rng, MS);
            record(name, 1, sample);
        }
    }
}

/* Its examples began in second 0. */
static inline GBytes *wide_delta(rng_t *rng, int names, int count)
{
    record_wide(rng, names, count);
    GBytes *delta = recorder_take_delta(run.stats, 0);
    assert_false(recorder_is_full(run.stats));
    return delta;
}

static inline void merge_again(GBytes *bytes)
{
    results_delta_t delta = {.worker = "one", .second = run.second, .measured = true};
    delta.delta.data = g_bytes_get_data(bytes, &delta.delta.length);
    assert_true(results_merge(run.results, &delta, NULL));
}

static inline void settle(void)
{
    results_settle(run.results, run.second++, &(results_load_t){5, 5, -1, 1});
}
