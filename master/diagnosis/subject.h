/* One group as the rules see it: over the whole run or, while that is going, of late. */
#pragma once

#include "master/diagnosis/changes.h"
#include "master/diagnosis/run_facts.h"

typedef struct {
    const json_t *summary, *row;
    const run_facts_t *run;
    const evidence_t *evidence;
    const group_evidence_t *group;
    bool is_live, is_open;
    const slice_t *slices;
    size_t slice_count; /* of those that are settled */
    interval_t judged;  /* the slices that `sum` lies in */
    slice_t sum;
    /* From the first slice with any load up to the drain, in which only the slowest replies come.
     */
    interval_t loaded;
    double peak_load;
    GArray *changes; /* of change_t, the greatest first */
} subject_t;

void subject_init(subject_t *self, const json_t *summary, const run_facts_t *run,
                  const evidence_t *evidence, size_t group);
void subject_clear(subject_t *self);
G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(subject_t, subject_clear)

slice_t slices_sum(const slice_t *slices, interval_t span);

/* The latest seconds that are settled, one slice for each. */
const slice_t *subject_seconds(const subject_t *self, size_t *count);

/* One figure of the sum over another, or 0. */
double subject_ratio(const subject_t *self, figure_t part, figure_t whole);

/* The share of their time in which users had a request unanswered. */
double subject_waiting_share(const subject_t *self);

/* Arrivals a second, or users. */
double subject_load(const subject_t *self, interval_t span);
double subject_load_at(const subject_t *self, size_t slice);

/* Whether a rise may only be that the slowest replies had yet to come before that slice. */
bool subject_was_filling(const subject_t *self, size_t slice, double quick_ms, double slow_ms);

/* The trend with the most time or the most failures in the span; NULL if none has any. */
const trend_t *subject_slowest(const subject_t *self, interval_t span);
const trend_t *subject_most_failed(const subject_t *self);

/* Orders changes, the greatest first. */
int change_compare(const void *first, const void *second);
