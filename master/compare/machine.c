#include "master/compare/machine.h"

#include <math.h>

#include "master/summary/read.h"

#define QUICK_MS 2.0
/* A busy machine hardly moves the median, but some replies wait several turns for a core. */
#define MEDIAN_SWAY_MS 1.0
#define TAIL_SWAY_MS 20.0
#define STALL_MS 1000.0

enum { ENOUGH_RUNS = 3 };

/* The highest of the side's runs, without any time that requests waited inside Throng. */
static double highest_ms(const pair_t *pair, int side, const char *measure)
{
    double highest = NAN;
    for (size_t i = 0; i < pair->entries[side]->len; i++) {
        const json_t *latency = pair_entry(pair, side, i)->own_latency;
        if (summary_has(latency, measure))
            highest = fmax(highest, summary_number(latency, measure));
    }
    return highest;
}

bool machine_may_sway(const pair_t *pair, const comparison_limits_t *limits)
{
    if (limits->noise > 0 ||
        MIN(pair->entries[BEFORE]->len, pair->entries[AFTER]->len) >= ENOUGH_RUNS)
        return false;
    double before = highest_ms(pair, BEFORE, "p50");
    return before < QUICK_MS && fabs(highest_ms(pair, AFTER, "p50") - before) < MEDIAN_SWAY_MS;
}

bool machine_explains_latency(double before, double after)
{
    return fabs(after - before) < TAIL_SWAY_MS;
}

/* It goes by the time that a user takes for each request. A stall is put down to the build. */
bool machine_explains_rate(const pair_t *total, double before, double after)
{
    const json_t *summary = pair_entry(total, BEFORE, 0)->summary;
    double users = summary_number(json_object_get(summary, "users"), "peak");
    return machine_explains_latency(1000 * users / before, 1000 * users / after) &&
           fabs(highest_ms(total, AFTER, "max") - highest_ms(total, BEFORE, "max")) < STALL_MS;
}
