/* The runs of a comparison: what each was, and how they differ apart from their results. */
#pragma once

#include "master/compare/figures/pairs.h"

/* A RUN for each summary. */
json_t *runs_describe(const json_t *summaries);

/* Adds a sentence for each way in which the comparison's RUNs differ. False if their loads do. */
bool runs_add_differences(json_t *differences, json_t *const summaries[SIDES],
                          json_t *const runs[SIDES]);
