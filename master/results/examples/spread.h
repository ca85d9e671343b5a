/* Shortens lists of one name's examples, which are in order of time, so that what is left is spread
 * over the run. */
#pragma once

#include "master/results/examples/example.h"

/* Takes over the example. */
void spread_insert(GPtrArray *list, example_t *example);

/* Keeps the first of each kind and status, then the first of each message, and then those that are
 * furthest apart. Of those that are alike it keeps at most one a second. */
void spread_failures(GPtrArray *list, size_t most);

/* Keeps the slowest of each span of `width`, which is doubled until they are few enough. */
void spread_slowest(GPtrArray *list, size_t most, usec_t *width);
