/* A run's gauges, the first few of them with their values over time. */
#pragma once

#include "master/results/inputs.h"
#include "master/results/tables/row.h"

name_table_t *gauge_table_new(const plan_t *plan, size_t max_names);
void gauge_table_add(name_table_t *self, const delta_t *delta, int64_t second);
json_t *gauge_table_json(const name_table_t *self, const summary_range_t *range);
