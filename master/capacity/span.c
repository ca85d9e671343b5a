#include "master/capacity/span.h"

#include <math.h>

#include "master/summary/read.h"
#include "master/summary/values.h"

void span_clear(span_t *self)
{
    totals_clear(&self->totals);
    *self = (span_t){0};
}

void span_add_second(span_t *self, const query_t *query, int64_t second)
{
    if (self->seconds++ == 0)
        self->first = second;
    query_sum(query, second, second + 1, &self->totals);
}

usec_t span_user_time_in(const delta_t *delta, uint32_t group)
{
    usec_t time = 0;
    for (size_t i = 0; i < delta_count(delta, DELTA_USERS); i++) {
        const delta_users_t *users = delta_at(delta, DELTA_USERS, i);
        time = MIN(time + (users->group == group ? users->running : 0), NEVER);
    }
    return time;
}

double span_delivered(const span_t *self, bool of_rate)
{
    const totals_counts_t *counts = &self->totals.counts;
    double amount = of_rate ? fmax((double)counts->iterations - (double)counts->failed_attempts, 0)
                            : clock_seconds(self->user_time);
    double delivered = summary_ratio(amount, (double)self->seconds);
    /* Workers count their users' time a moment before or after each second's end. */
    double scale = of_rate ? 100 : delivered < 20 ? 10 : 1;
    return round(delivered * scale) / scale;
}

void span_describe(const span_t *self, bool of_rate, const results_t *results, json_t *row)
{
    const totals_counts_t *counts = &self->totals.counts;
    double ended = (double)(counts->count + counts->hung), seconds = (double)self->seconds;
    value_set_number(row, "delivered", seconds > 0 ? span_delivered(self, of_rate) : NAN);
    value_set_count(row, "requests", counts->count);
    value_set_number(row, "rps", seconds > 0 ? (double)counts->count / seconds : NAN);
    value_set_number(row, "failure_rate",
                     ended > 0 ? fmin((double)(counts->failures + counts->hung) / ended, 1) : NAN);
    value_set_count(row, "dropped", counts->dropped);
    value_set(row, "latency_ms", value_latency(totals_judged(&self->totals), false));
    value_set(row, "monitors",
              results_monitors_between(results, self->first * SECOND,
                                       (self->first + self->seconds) * SECOND));
}
