/* What a run's monitors have read, and what went wrong. Times are counted from its start. */
#pragma once

#include <jansson.h>

#include "common/plan/plan.h"
#include "master/monitor/scrape.h"

typedef struct readings readings_t;

/* The plan must outlive them. */
readings_t *readings_new(const plan_t *plan);
void readings_destroy(readings_t **self);

/* Drops what was read, and keeps nothing from before `from`, which may be NEVER. */
void readings_measure_from(readings_t *self, usec_t from);

typedef void readings_kept_fn(void *context, const monitor_t *monitor, const level_t *level,
                              usec_t at);

/* Logs a problem when it first appears, and calls `kept` with each value that is measured. */
void readings_add(readings_t *self, const scrape_t *scrape, readings_kept_fn *kept, void *context);

/* The summary's "monitors". */
json_t *readings_json(const readings_t *self, bool brief);

/* The same monitors with their mean and max in that span, and no series. */
json_t *readings_between(const readings_t *self, usec_t from, usec_t until);

/* `ended_at` is NEVER while the run is going. */
void readings_warn(const readings_t *self, usec_t ended_at, json_t *warnings);
