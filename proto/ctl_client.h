/* The client side of `throng ctl`: sends one command to a master and waits for its answer. */
#pragma once

#include <jansson.h>

#include "common/base/clock.h"
#include "common/plan/bundle.h"
#include "proto/transport/address.h"

typedef struct ctl_client ctl_client_t;

/* Each call gives the master `patience` to be reachable, so the master may start later. */
ctl_client_t *ctl_client_new(const address_t *master, const char *token, usec_t patience,
                             GError **error);
void ctl_client_destroy(ctl_client_t **self);

/* Static text to log, once, if the master is there but takes its time to answer. */
void ctl_client_explain_delay(ctl_client_t *self, const char *excuse);

/* The verbs, arguments and answers are those of master_command (master/master.h). `arguments` and
 * `bundle` may be NULL. Waits for as long as the master shows that it is alive. */
json_t *ctl_client_call(ctl_client_t *self, const char *verb, char *const *arguments,
                        const bundle_t *bundle, GError **error);
