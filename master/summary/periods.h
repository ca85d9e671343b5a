/* A bounded set of periods of time, for the summary. Zeroed, it is empty. */
#pragma once

#include <jansson.h>

#include "common/base/clock.h"

enum { PERIODS_MAX = 50 };

typedef struct {
    size_t count;
    struct {
        usec_t from, until;
    } items[PERIODS_MAX + 1];
} periods_t;

/* It must end no earlier than the others. Those that touch are joined, and so are the two nearest
 * when there are too many. */
void periods_add(periods_t *self, usec_t from, usec_t until);
void periods_merge(periods_t *self, const periods_t *later);

/* [{time_s, width_s}], cut to lie between those times. */
json_t *periods_json(const periods_t *self, usec_t from, usec_t until);
