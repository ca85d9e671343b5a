/* A delta's request records, added up over their names. A group's row, its series and the totals
 * then each take one histogram, where they would take one for every name. */
#pragma once

#include "common/stats/delta.h"

typedef struct {
    /* Of delta_request_t. Those that are not worth adding up, or have late failures, are the
     * delta's own. Sums have only a group, latencies and traffic. */
    GPtrArray *records;
    GPtrArray *made;
} group_sums_t;

group_sums_t group_sums_of(const delta_t *delta);
void group_sums_clear(group_sums_t *self);
