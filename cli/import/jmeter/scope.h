/* The managers, defaults, timers, extractors and assertions that apply to a sampler. */
#pragma once

#include "cli/import/jmeter/context.h"

bool jmx_applies_to_samplers(const element_t *element);

/* Adds the element's children that apply to samplers to the scope. */
void jmx_enter(jmx_t *self, const element_t *element);
