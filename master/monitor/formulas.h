/* How each monitor's reading follows from an endpoint's metrics. */
#pragma once

#include "master/monitor/scrape.h"
#include "master/monitor/snapshot.h"

/* Adds the names of the metrics that it needs to a set, which does not own them. */
void formula_list_metrics(const monitor_t *monitor, GHashTable *names);

/* Whether it needs this sample. */
bool formula_takes(const monitor_t *monitor, const exposition_sample_t *sample);

/* An exporter for a machine also describes its own process, which is then of no interest. */
bool formula_is_of_process(const snapshot_t *snapshot);

scrape_reading_t formula_read(const monitor_t *monitor, const snapshot_t *snapshot);
