/* The visit as the body of a task: its requests, messages and pauses in order. */
#pragma once

#include "cli/import/har/context.h"

const char *har_flow(har_t *har, const GPtrArray *entries);
