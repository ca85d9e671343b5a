/* The signals that ask a process to end, as something to read: SIGINT, SIGTERM, and SIGHUP unless
 * it is ignored, as under nohup. */
#pragma once

#include <signal.h>
#include <stdbool.h>

/* Blocks them, for this thread and those it starts later, and returns their set. */
sigset_t signals_block(void);

/* Lets them end the process again. */
void signals_unblock(void);

/* Blocks them and returns their descriptor. */
int signals_open(void);

/* The number of a signal that has arrived, or 0. */
int signals_take(int descriptor);

/* Whether a signal that was taken in another way counts. A terminal that closes may send SIGHUP
 * more than once, so only the first does. */
bool signals_count(int number);

/* Whether one has arrived and has not been taken. */
bool signals_are_pending(void);
