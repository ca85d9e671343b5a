/* Standard output and error, for a process that must never wait for them: a master or a worker.
 * A frame is text that stays at the foot of a terminal and is drawn again in place. */
#pragma once

#include <stdbool.h>
#include <stdio.h>

#include "common/base/clock.h"

/* From here on the log, and what the calls below write to stdout and stderr, are queued. Before
 * it, and for any other stream, they write at once. */
void console_start(void);

/* Waits until all is written, and ends the queueing. It gives up once nothing has been taken for
 * `patience`, or when a signal waits. */
void console_stop(usec_t patience);

/* Waits, however long it takes, before something else writes to the same place. */
void console_flush(FILE *stream);

/* Whether its reader has yet to take some earlier text. */
bool console_is_behind(FILE *stream);

/* Prints whole lines, above any frame. */
void console_print(FILE *stream, const char *text);

/* Replaces the frame. "" removes it. */
void console_draw(FILE *stream, const char *frame);
