/* A run's streams, by protocol and name. */
#pragma once

#include "master/results/inputs.h"
#include "master/results/tables/row.h"

name_table_t *stream_table_new(const plan_t *plan, size_t max_names);
void stream_table_add(name_table_t *self, series_store_t *store, const delta_t *delta,
                      const results_delta_t *origin);

/* One for each stream_time_t. */
const histogram_t *stream_table_times(name_table_t *self, view_t protocol, view_t name);

json_t *stream_table_json(const name_table_t *self, const summary_range_t *range);
