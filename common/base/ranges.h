/* A set of whole numbers held as runs, given out lowest first. Zero it to begin with. */
#pragma once

#include <glib.h>
#include <stdint.h>

typedef struct {
    int64_t first, count;
} range_t;

typedef struct {
    GArray *runs; /* of range_t, highest first */
    int64_t total;
} ranges_t;

void ranges_add(ranges_t *self, int64_t first, int64_t count);
void ranges_add_all(ranges_t *self, const GArray *runs);
void ranges_clear(ranges_t *self);

/* Up to `most` consecutive numbers from a set that is not empty. */
range_t ranges_take(ranges_t *self, int64_t most);
