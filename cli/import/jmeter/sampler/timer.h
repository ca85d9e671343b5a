/* Timers, as the wait before a sampler. */
#pragma once

#include "cli/import/jmeter/context.h"

bool jmx_is_timer(const element_t *element);

/* The statement that waits for the timers in scope, plus `more` seconds if not NULL. */
const char *jmx_wait(jmx_t *self, const char *more);
