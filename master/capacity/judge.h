/* Whether a trial passed and, if not, whether that was the target's doing. */
#pragma once

#include "master/capacity/search.h"
#include "master/capacity/trial.h"

typedef struct {
    int64_t max_users;    /* of an open group */
    bool users_are_ample; /* several times what the load needs of a target that keeps up */
    int64_t lost_users;   /* that failures have ended so far */
} trial_facts_t;

typedef struct {
    trial_result_t result;
    char *limit;  /* a threshold's label, or one of the LIMIT words; NULL if it passed */
    char *reason; /* what follows "at 200/s, " in a sentence; likewise */
} judgement_t;

#define LIMIT_FAILURES "failures"
#define LIMIT_QUEUE "queue"
#define LIMIT_GENERATOR "generator"
#define LIMIT_USER_CAP "user_cap"
#define LIMIT_NO_DATA "no_data"

/* For a trial that has had at least a second. */
judgement_t judge_trial(const trial_t *trial, const trial_facts_t *facts);
void judgement_clear(judgement_t *self);

/* Whether it may only show that the first slow requests or long iterations have yet to end. */
bool judge_may_be_early(const trial_t *trial, const judgement_t *judgement);

/* Whether the rest of the trial would only burden the target. */
bool judge_is_hopeless(const trial_t *trial);
