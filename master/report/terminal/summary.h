/* A run on the terminal: a live view while it lasts, and the closing table. */
#pragma once

#include <jansson.h>
#include <stdio.h>

typedef struct live_view live_view_t;

/* Redraws in place on a terminal, with log lines scrolling above. Elsewhere it prints plain lines.
 */
live_view_t *live_view_new(FILE *out);
void live_view_destroy(live_view_t **self);

/* The summary is a brief one. Returns in how many seconds it will next have something to show. */
int64_t live_view_update(live_view_t *self, const json_t *status, const json_t *summary);

void terminal_print_summary(FILE *out, const json_t *summary);
