/* Scheduled latency adds what a request waited inside Throng: for its iteration to start, or for a
 * connection. Its histogram stays empty, and costs nothing, until some request has waited. From
 * then on it has every request, the earlier ones included. */
#pragma once

#include "common/stats/histogram.h"

/* Call it before more requests are added. `ok` and `failed` have the latencies so far, and the
 * second may be NULL. Returns whether the new ones are to be added to `scheduled` as well. */
static inline bool scheduled_is_kept(histogram_t *scheduled, bool any_waited, const histogram_t *ok,
                                     const histogram_t *failed)
{
    if (any_waited && scheduled->count == 0) {
        histogram_merge(scheduled, ok);
        if (failed)
            histogram_merge(scheduled, failed);
    }
    return any_waited || scheduled->count > 0;
}
