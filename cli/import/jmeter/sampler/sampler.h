/* A sampler, with the processors, timers and assertions around it. */
#pragma once

#include "cli/import/jmeter/context.h"

/* Any kind that is imported, Flow Control Actions included. */
bool jmx_is_sampler(const element_t *element);
bool jmx_applies_to_samplers(const element_t *element);

/* The pre-processors in scope, and the wait for the timers plus `more` seconds if not NULL. */
const char *jmx_before_sample(jmx_t *self, const char *more);

/* The statements that prepare, send and examine the sample. */
const char *jmx_sampler(jmx_t *self, const element_t *sampler);
