/* The managers, defaults, timers, processors and assertions that apply to a sampler. */
#pragma once

#include "cli/import/jmeter/context.h"

/* Adds the element's children that apply to samplers to the scope. */
void jmx_enter(jmx_t *self, const element_t *element);

/* Reports an element that is not run, unless it is used in another way or has no effect. */
void jmx_check_known(jmx_t *self, const element_t *element);
