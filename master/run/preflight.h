/* Refuses a load that the workers or the test data cannot carry, before any of it is sent. */
#pragma once

#include "common/plan/plan.h"
#include "master/workers/registry.h"

/* Checks the plan, in which `resized`, unless it is NULL, has `users` users. */
bool preflight_check(const plan_t *plan, const plan_group_t *resized, int64_t users,
                     const registry_t *registry, GError **error);
