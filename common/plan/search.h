/* What --find asks for, and how it goes with the other options and with the scenario. */
#pragma once

#include "common/base/units.h"
#include "common/plan/plan.h"
#include "common/plan/settings.h"

/* Fails on options that make no sense together, with or without --find. */
bool search_check_options(const settings_t *settings, GError **error);

/* Hands the group over to the search. Its curve is yet to be drawn, and stands for --max. */
void search_take_group(plan_t *plan, plan_group_t *group, const settings_t *settings);

/* The last step of making any plan: fails unless its groups and thresholds suit --find. Without
 * that, it drops the thresholds on capacity. */
bool search_complete_plan(plan_t *plan, GError **error);

/* Whether a trial has to keep it. A least count or rate would fail every light load, so those are
 * asked only of the load that is found. */
bool search_is_limited_by(const threshold_t *threshold);

/* "190/s" or "500 users" */
units_text_t search_load_text(bool of_rate, double load);
