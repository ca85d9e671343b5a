/* What the rules in diagnosis.c look for. Each gives what it found, as a sentence without its full
 * stop that the caller frees, or NULL. docs/diagnosis.md states the same conditions. */
#pragma once

#include "master/diagnosis/subject.h"

typedef char *finding_fn(const subject_t *subject);

/* search.c */
finding_fn found_search_at_generator, found_search_at_user_cap, found_search_at_failures,
    found_search_saturated, found_search_at_max, found_search_at_target, found_search_undecided;

/* generator.c */
finding_fn found_shortage, found_saturation, found_pool_queue, found_dropped_arrivals;

/* Whether requests wait longer for a connection than for the target. */
bool subject_queues_in_pool(const subject_t *subject);

/* failures.c */
finding_fn found_many_failures, found_some_failures, found_timeouts, found_hung, found_lost_users;

/* waiting.c */
finding_fn found_growing_queue, found_unanswered, found_stall, found_silent_streams;

/* latency.c */
finding_fn found_slower_with_load, found_step, found_drift, found_standing_queue, found_unsteady,
    found_spikes, found_queueing;

/* pace.c */
finding_fn found_busy_cpu, found_summary_lacking, found_too_little, found_late_replies,
    found_mostly_waiting, found_room, found_doubt;
