/* Whether two runs planned their load to take the same course. */
#pragma once

#include <jansson.h>

/* A sentence on the first place where they part, or NULL. The sources name the runs in it. */
json_t *shapes_difference(const json_t *first, const char *first_source, const json_t *other,
                          const char *other_source);
