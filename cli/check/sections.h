/* The parts of what `throng check` prints. */
#pragma once

#include "common/plan/plan.h"

void print_timeline(const plan_t *plan);
void print_group(const plan_t *plan, uint32_t index, int64_t workers);
void print_class(const plan_t *plan, uint32_t index);
void print_monitors(const plan_t *plan);
