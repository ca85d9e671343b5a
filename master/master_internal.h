/* The master's state, for the modules that act on it. */
#pragma once

#include "master/master.h"
#include "master/run/run.h"

typedef enum {
    AWAIT_BEGINNING,
    AWAIT_STOP,
    AWAIT_RESULT,
    AWAIT_NEXT_RESULT, /* of the run that is starting */
    AWAIT_QUIT,
    AWAIT_DRAFT,   /* of a full summary, */
    AWAIT_SUMMARY, /* and then its being finished */
} awaited_t;

typedef struct summary_job summary_job_t;

typedef struct {
    awaited_t awaited;
    master_answer_fn *answer;
    void *context;
    history_render_fn *render; /* if set, a full summary is given as its text */
    const summary_job_t *job;  /* that makes it; only with AWAIT_SUMMARY */
} waiter_t;

typedef enum { SOURCE_OWN, SOURCE_SENT, SOURCE_COUNT } source_t;

extern const char *const master_source_names[SOURCE_COUNT];

typedef struct loading loading_t;

struct master {
    master_config_t config;
    usec_t now, next_tick, soonest_tick;
    registry_t *registry;
    run_t *run;         /* the current or last one that began */
    run_t *starting;    /* takes its place once it begins */
    loading_t *loading; /* comes before `starting` */
    bool end_announced;
    int64_t writing_run; /* the id of the run whose results are being written, or 0 */
    bool was_written;    /* `run` has been, at least once */
    int64_t last_run_id;
    int64_t revision; /* counts the changes to a run that is over */

    /* The scenarios that a start can take: the master's own, and the last that was sent. */
    bundle_t *sent;
    json_t *groups[SOURCE_COUNT]; /* status_groups of each, as it was last loaded */
    source_t run_source, starting_source;

    GQueue waiters;
    int summary_jobs; /* under way for them */

    bool interrupted, quitting, ends_workers;
    usec_t quit_by; /* once the workers have been told to quit */
    bool has_quit;

    int64_t dropped;
    usec_t drop_logged_at;
};

json_t *master_status(const master_t *self);

/* The first that waits for that, or NULL. The caller frees it. */
waiter_t *master_take_waiter(master_t *self, awaited_t awaited, const summary_job_t *job);

/* Answers those who wait for a run that will not begin. */
void master_fail_start(master_t *self, const char *why);

void master_stop_runs(master_t *self, int signal); /* 0: by a command */
