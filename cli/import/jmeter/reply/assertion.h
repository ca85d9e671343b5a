/* Response, JSON, duration and size assertions, as checks of the reply `r`. */
#pragma once

#include "cli/import/jmeter/reply/subject.h"

bool jmx_is_assertion(const element_t *element);
const char *jmx_assertion(jmx_t *self, const element_t *element, jmx_reply_t reply);

/* Whether it clears the sample's failures so far: its status, and the assertions before it. */
bool jmx_ignores_status(const element_t *element);
