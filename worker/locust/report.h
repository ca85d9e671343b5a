/* Turns a statistics delta into the members of Locust's `stats` message. */
#pragma once

#include <msgpack.h>

#include "common/stats/delta.h"

/* What the delta covers, in seconds since 1970. */
typedef struct {
    double from, to;
} locust_period_t;

enum { LOCUST_REPORT_MEMBERS = 3 };

/* Packs the keys `stats`, `stats_total` and `errors` with their values. A request that was cut off
 * unanswered counts as one with no response time, since the target has counted it too. */
void locust_report_pack(msgpack_packer *out, const delta_t *delta, locust_period_t period);

/* The key, in milliseconds, under which Locust counts a response time. */
int64_t locust_report_bucket(usec_t latency);
