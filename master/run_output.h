/* Shows a master's runs as they go and when they end: on the terminal, and in the output files. */
#pragma once

#include "master/master.h"

typedef struct run_output run_output_t;

run_output_t *run_output_new(const outputs_t *outputs);
void run_output_destroy(run_output_t **self);

/* Updates the live view and the saved summary when they are due. */
void run_output_tick(run_output_t *self, master_t *master, usec_t now);

/* Writes the files and prints the closing table. Returns the run's exit status. A file that cannot
 * be written makes the summary invalid, and sets the error. */
int run_output_conclude(run_output_t *self, json_t *summary, GError **error);
