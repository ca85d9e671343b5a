/* A plan whose shape functions have been played through, so that every group has a curve. */
#pragma once

#include "common/scenario/scenario.h"

/* `forecast` gets its own groups, and borrows the rest from the scenario's plan. */
bool forecast_init(plan_t *forecast, scenario_t *scenario, GError **error);
void forecast_clear(plan_t *forecast);
