/* Extractors, as statements that set variables from the reply `r`. */
#pragma once

#include "cli/import/jmeter/reply/subject.h"

bool jmx_is_extractor(const element_t *element);
const char *jmx_extractor(jmx_t *self, const element_t *element, jmx_reply_t reply);
