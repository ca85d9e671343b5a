/* SIGINT and SIGTERM as something to read. */
#pragma once

#include <signal.h>

/* Blocks both, for this thread and those it starts later, and returns their set. */
sigset_t signals_block(void);

/* Blocks both and returns their descriptor. */
int signals_open(void);

/* The number of a signal that has arrived, or 0. */
int signals_take(int descriptor);
