/* The local scenario, loaded with the settings of one Locust test. */
#pragma once

#include "common/scenario/scenario.h"
#include "worker/locust/order.h"

typedef struct {
    settings_t *settings;
    scenario_t *scenario;
    const plan_t *plan; /* has one group, of the closed model */
} locust_scenario_t;

/* Lays the worker's `own` settings over those of `spawn`, and refuses what cannot be done under
 * Locust. The bundle must outlive it. The caller clears it, whatever the result. */
bool locust_scenario_load(locust_scenario_t *self, bundle_t *bundle, const settings_t *own,
                          const locust_spawn_t *spawn, GError **error);
void locust_scenario_clear(locust_scenario_t *self);

/* Whether the scenario has a schedule or thresholds of its own, which Locust does not follow. */
bool locust_scenario_has_unused_parts(const locust_scenario_t *self);
