/* The dashboard, its JSON API and /metrics. It runs on the master's thread and never blocks. */
#pragma once

#include "master/master.h"
#include "proto/transport/address.h"

typedef struct web web_t;

web_t *web_new(master_t *master, const address_t *address, const char *web_token, GError **error);
void web_destroy(web_t **self);

/* The link to print, with the token in it. The caller frees it. */
char *web_link(const web_t *self);

/* Call web_run when the descriptor is readable, or web_timeout (which may be NEVER) has passed. */
int web_descriptor(const web_t *self);
usec_t web_timeout(web_t *self);
void web_run(web_t *self);
