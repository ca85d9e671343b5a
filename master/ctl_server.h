/* The master's side of `throng ctl`: uploads, commands and their answers. */
#pragma once

#include "master/master.h"

typedef struct remote remote_t;

remote_t *remote_new(master_t *master, wire_t wire);
void remote_destroy(remote_t **self);

/* Returns false for a message that is not from ctl. */
bool remote_receive(remote_t *self, const message_t *message, usec_t now);

/* Forgets the callers that have gone quiet. */
void remote_tick(remote_t *self, usec_t now);
