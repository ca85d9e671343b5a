/* One call of a script's function on behalf of a user, and how it turned out. */
#pragma once

#include <stdbool.h>

#include "common/base/clock.h"

typedef struct {
    enum { JOB_ON_START, JOB_TASK, JOB_STEP, JOB_WAIT, JOB_ON_STOP } kind;
    int function;
    const char *name;
    uint32_t step;
} job_t;

typedef enum {
    JOB_RETURNED,
    JOB_GAVE_UP,     /* after a failure: u:fail, on_error, or a reply that lacked what it needed */
    JOB_RAISED,      /* a script error */
    JOB_STOPPED,     /* u:stop */
    JOB_OUT_OF_ROWS, /* a data file had none for it */
} job_end_t;

typedef struct {
    job_t job;
    job_end_t end;
    bool failed;     /* a request or check did, or it gave up */
    usec_t duration; /* how long a step took, or what a wait function returned */
} outcome_t;
