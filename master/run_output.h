/* Shows a master's runs as they go and when they end: on the terminal, and in the output files. */
#pragma once

#include "master/master.h"

typedef struct run_output run_output_t;

/* `error` is NULL, or names a file that could not be written, which makes the run invalid. */
typedef void run_output_done_fn(void *context, int exit_status, const GError *error);

/* It never waits: `background` writes the files, and must be destroyed first. */
run_output_t *run_output_new(const outputs_t *outputs, background_t *background,
                             run_output_done_fn *concluded, void *context);
void run_output_destroy(run_output_t **self);

/* Updates the live view and the saved summary when they are due. While standard output is not
 * read, the view is skipped. */
void run_output_tick(run_output_t *self, master_t *master, usec_t now);

/* Writes the files, prints the closing view and then calls `concluded`. */
void run_output_conclude(run_output_t *self, json_t *summary);
