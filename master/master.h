/* The master: its workers, its runs, and the commands that drive them. It owns no socket and
 * reads no clock; master/server.h gives it both. */
#pragma once

#include <jansson.h>

#include "common/io/background.h"
#include "master/history/history.h"
#include "master/run/source.h"
#include "proto/channel.h"

typedef struct master master_t;

typedef struct {
    wire_t wire;
    usec_t heartbeat_timeout;
    size_t max_workers;
    usec_t utc_offset; /* the wall clock minus the clock that the master is given */
    bool quiet;

    /* The scenario for a start that brings none; each may be NULL. */
    const char *scenario_path;
    const bundle_t *bundle;
    const settings_t *settings;
    const outputs_t *outputs;
    run_source_t *loaded; /* that scenario, for the first start without options to take */
    json_t *groups;       /* status_groups of its plan */

    background_t *background; /* loads scenarios; must be destroyed first */
    background_t *summariser; /* likewise; finishes summaries, so must wait for no file */
    history_t *history;       /* NULL: no runs are kept */

    /* Called with the full summary when a run is over, before anyone is answered; and again if a
     * lost worker's results arrive later. It may be NULL. Each call is answered, at once or later,
     * with master_results_written. */
    void (*run_ended)(void *context, json_t *summary);
    void *context;
} master_config_t;

/* What `config` points to must outlive the master. */
master_t *master_new(const master_config_t *config, usec_t now);
void master_destroy(master_t **self);

/* The time for the calls that are given none. */
void master_set_clock(master_t *self, usec_t now);

/* A message from a worker. */
void master_receive(master_t *self, const message_t *message, usec_t now);

/* An error makes the run invalid. */
void master_results_written(master_t *self, const GError *error);

/* Counts a message that was of no use. */
void master_drop(master_t *self, const char *why);

/* Does what is due, and returns when to call it next. */
usec_t master_tick(master_t *self, usec_t now);

size_t master_worker_count(const master_t *self);

/* Whether a run has begun and is not over. */
bool master_is_running(const master_t *self);

/* Ends the master as a signal should: the first call drains any run, the second cuts it off.
 * Workers quit only if `end_workers` is set. Returns whether it cuts a planned run short. */
bool master_interrupt(master_t *self, int signal, bool end_workers);
bool master_has_quit(const master_t *self);

/* Exactly one of `answer` and `error` is set. Both are borrowed. An answer that is a string is a
 * whole document, written out off the loop since it may be large: JSON, or a page. */
typedef void master_answer_fn(void *context, json_t *answer, const char *error);

/* Runs a command and calls `answer` once, at once or later. `arguments` may be NULL.
 *
 *   status   the status
 *   stats    the current or last summary; with the argument "brief", without its bulky parts,
 *            and with "outline" the same but for the whole of its time series
 *   stats-text  the same, with a full summary as a string, whose making holds up nothing
 *   request  {row, examples} of that run's request with "method=..." and "name=..."
 *   metrics  {status, summary, buckets} for Prometheus; before any run, only the first
 *   start    starts a run, or changes the running one. The arguments are load options as
 *            "name=value", laid over the master's own. Takes over `bundle`; with NULL it is the
 *            master's scenario, read afresh, or else the last one sent, which "source=own" or
 *            "source=sent" chooses. With "run=ID" it only changes that run, and with "run=new" it
 *            only starts one. Answers with the status once the workers have loaded the scenario.
 *   result   the summary as a string, once the current run is over
 *   stop     the status, once all final results are in. The argument "signal=N" says that the
 *            caller got that signal, and "teardown" ends a teardown that is under way.
 *   reset    starts the statistics afresh; answers with the status
 *   quit     stops any run, then ends the workers and the master; answers with the status
 *   runs     the list of the runs that are kept
 *   report   the page of the current or last run
 *   compare  the page that compares the kept runs "before=ID" and "after=ID"
 *
 * With "run=ID", `stats`, `report` and `result` give that run, which may be a kept one. */
void master_command(master_t *self, const char *verb, char *const *arguments, bundle_t *bundle,
                    master_answer_fn *answer, void *context);

/* Answers with a string: what `render` makes of the current or last run. */
void master_render(master_t *self, history_render_fn *render, master_answer_fn *answer,
                   void *context);

/* Drops the answers still owed to `context`. */
void master_forget(master_t *self, void *context);
