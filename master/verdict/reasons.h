/* The verdict's reasons. Each is a sentence that says what happened, to which request or line, and
 * what would allow it. */
#pragma once

#include <jansson.h>

#include "master/verdict/shortfall.h"

/* Something that went wrong, and that no threshold covers. */
typedef struct {
    name_table_key_t key; /* name, method and text, as far as it has them */
    uint64_t count;
} finding_t;

uint64_t findings_total(const name_table_t *findings);

/* NULL if there are none. */
const finding_t *findings_commonest(const name_table_t *findings);

typedef struct {
    const plan_t *plan;
    const json_t *summary, *faults;
    shortfall_t shortfall; /* of the groups that no threshold on it covers */
    double lost_share;     /* the same, without the users that were only held up */
    double failed_hooks;
} evidence_t;

/* What iteration_failure_rate is a share of. */
double evidence_attempts(const evidence_t *self);

/* Appends the reasons of one rule: none if what it is about did not happen. */
typedef void reasons_fn(const evidence_t *evidence, const name_table_t *findings, json_t *reasons);

reasons_fn reasons_faults, reasons_nothing_sent, reasons_no_row, reasons_no_capacity,
    reasons_thresholds, reasons_error_stop, reasons_lost_users, reasons_failures, reasons_hangs,
    reasons_streams, reasons_checks, reasons_iterations, reasons_hooks, reasons_dropped,
    reasons_held_users;
