/* What each worker added to a run, and how hard it had to work. */
#pragma once

#include <jansson.h>

#include "common/stats/health.h"
#include "master/results/totals.h"

typedef struct roster roster_t;

roster_t *roster_new(void);
void roster_destroy(roster_t **self);

/* Forgets the figures, but not the workers or their states. */
void roster_reset(roster_t *self);

void roster_set_state(roster_t *self, const char *worker, const char *state);
void roster_add_tally(roster_t *self, const char *worker, const tally_t *tally);
void roster_add_health(roster_t *self, const char *worker, const health_t *health);

/* The highest of the readings since the last call, or its answer again if there were none. */
health_t roster_take_worst_health(roster_t *self);

json_t *roster_json(const roster_t *self, bool brief);

/* Appends a sentence if any worker was saturated, and one if any was short of descriptors. */
void roster_warn(const roster_t *self, json_t *warnings);
