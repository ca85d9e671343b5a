/* The addresses of a master's name, to be dialled in turn. libzmq would try only one of them, and
 * would stall all its connections while it looked the name up. */
#pragma once

#include "common/base/clock.h"
#include "proto/transport/address.h"

typedef struct lookup lookup_t;

/* Starts to look the name up, on a thread of its own. No call waits for that. */
lookup_t *lookup_new(const address_t *name);
void lookup_destroy(lookup_t **self);

/* The numeric address to dial now in place of the last one, or NULL to stay with that. Each gets a
 * second, and after the last the name is looked up again. */
const address_t *lookup_next(lookup_t *self, usec_t now);

/* When to call lookup_next again. */
usec_t lookup_due(const lookup_t *self);

/* Something has answered at the present address, so it is not given up before then. */
void lookup_stay_until(lookup_t *self, usec_t until);

/* Whether the first lookup has yet to end. */
bool lookup_is_pending(const lookup_t *self);
