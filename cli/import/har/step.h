/* One statement of the visit, and those that use its reply. */
#pragma once

#include <glib.h>
#include <stdbool.h>

typedef struct step step_t;

struct step {
    double start, end; /* seconds */
    const char *call;  /* a Lua expression */
    const char *marks; /* comments on what it lacks */
    GPtrArray *after;  /* statements, which know its result as `r` */
    bool
        is_optional; /* it is left out unless its result, or that of a later one like it, is used */
    step_t *earlier; /* the last optional one that waits for the same kind of message */
};
