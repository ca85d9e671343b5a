/* One monitor's readings over time, in bounded memory. */
#pragma once

#include <jansson.h>
#include <stdbool.h>

#include "common/base/clock.h"
#include "common/stats/level.h"

typedef struct track track_t;

/* The whole of it is kept in at most `points`, and the latest readings also one by one. */
track_t *track_new(size_t points);
void track_destroy(track_t **self);

/* In order of time. An empty level is a gap. */
void track_add(track_t *self, usec_t from, usec_t until, const level_t *level);

/* Of the points whose middle is in that span. */
level_t track_between(const track_t *self, usec_t from, usec_t until);

/* A brief series has only the last few readings. */
json_t *track_json(const track_t *self, bool brief);
