/* Shows a master's runs as they go and when they end: on the terminal, and in the output files. */
#pragma once

#include "master/master.h"

typedef struct presenter presenter_t;

presenter_t *presenter_new(const outputs_t *outputs);
void presenter_destroy(presenter_t **self);

/* Updates the live view and the saved summary when they are due. */
void presenter_tick(presenter_t *self, master_t *master, usec_t now);

/* Writes the files and prints the closing table. Returns the run's exit status. */
int presenter_conclude(presenter_t *self, const json_t *summary, const char *trouble);
