/* Says what limits a run: the summary's "diagnosis" (see docs/diagnosis.md). */
#pragma once

#include "master/diagnosis/evidence.h"

/* The summary needs all of its other keys, and the evidence must be of the same groups. */
json_t *diagnosis_make(const json_t *summary, const evidence_t *evidence);

/* Gives one to a summary that was stored without. */
void diagnosis_supply(json_t *summary);

/* "The target is the limit" and its like. */
const char *diagnosis_title(const json_t *diagnosis);
