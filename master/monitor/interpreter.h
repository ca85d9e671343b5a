/* Turns one endpoint's replies into scrapes. It owns no socket and reads no clock. */
#pragma once

#include "common/plan/plan.h"
#include "master/monitor/scrape.h"

typedef struct interpreter interpreter_t;

/* The plan must outlive it. */
interpreter_t *interpreter_new(const plan_t *plan, size_t endpoint);
void interpreter_destroy(interpreter_t **self);

/* The next piece of a reply's body. False once the rest is of no use. */
bool interpreter_feed(interpreter_t *self, view_t piece);

/* Ends the reply, which shows the target as it was at `at`. `failure` is why it did not arrive
 * whole, or NULL. */
scrape_t *interpreter_finish(interpreter_t *self, usec_t at, const char *failure);
