/* The master's side of `throng ctl`: uploads, commands and their answers. */
#pragma once

#include "master/master.h"

typedef struct ctl_server ctl_server_t;

ctl_server_t *ctl_server_new(master_t *master, wire_t wire);
void ctl_server_destroy(ctl_server_t **self);

/* Returns false for a message that is not from ctl. */
bool ctl_server_receive(ctl_server_t *self, const message_t *message, usec_t now);

/* Forgets the callers that have gone quiet. */
void ctl_server_tick(ctl_server_t *self, usec_t now);
