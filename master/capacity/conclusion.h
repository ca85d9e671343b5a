/* What a search's trials amount to: its outcome, its sentence, and the thresholds at its load. */
#pragma once

#include "master/capacity/judge.h"

typedef struct {
    search_trial_t trial;
    judgement_t judgement;
    threshold_reading_t *readings; /* for each of the plan's thresholds */
} trial_record_t;

typedef struct {
    const plan_t *plan;
    const trial_record_t *records;
    size_t count;
    search_step_t step;
    bool stopped;
} conclusion_t;

/* Sets outcome, lower, upper, limit and text. */
void conclusion_describe(const conclusion_t *self, json_t *capacity);

/* Misses above capacity are expected, so each of the summary's thresholds gets its reading at the
 * lower bound. One of which no trial had data keeps that of the whole run. */
void conclusion_amend_thresholds(const conclusion_t *self, json_t *thresholds);
