/* Loop, While and ForEach Controllers, and the jumps out of them. */
#pragma once

#include "cli/import/jmeter/context.h"

/* Makes the statements of a controller's children. */
typedef const char *jmx_body_fn(jmx_t *self, const element_t *controller);

bool jmx_is_loop(const element_t *element);
const char *jmx_loop(jmx_t *self, const element_t *element, jmx_body_fn *body_of);

/* Sets the variable that JMeter has for the index of the innermost loop, if the plan reads it. */
const char *jmx_set_index(jmx_t *self);

/* A Flow Control Action. */
const char *jmx_action(jmx_t *self, const element_t *element);
