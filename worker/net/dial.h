/* Looks up a server, and offers its addresses one after another until a connection is made. */
#pragma once

#include "worker/net/meter.h"
#include "worker/net/route.h"

/* Why a connection failed. The message lasts. */
typedef struct {
    failure_t kind;
    const char *message;
} net_failure_t;

/* For an errno value, which may show the failure to be the generator's. */
net_failure_t net_failure_of(failure_t kind, int error);

/* Where a connection goes, and as whom. */
typedef struct {
    route_t *route;
    origin_t *origin;
    uint32_t identity; /* which client certificate it presents */
    uint32_t number;   /* picks its source address */
} endpoint_t;

typedef struct dial dial_t;

/* Lives inside its owner's struct, zeroed but for the callbacks. Either may be called at once. */
struct dial {
    void (*connect)(dial_t *self); /* to dial_address */
    void (*failed)(dial_t *self, net_failure_t failure);

    net_lookup_t lookup;
    net_addresses_t *addresses;
    uint32_t first, tried;
};

void dial_start(dial_t *self, const endpoint_t *endpoint);
const net_address_t *dial_address(const dial_t *self);

/* Connecting failed with that errno value. */
void dial_next(dial_t *self, int error);
void dial_stop(dial_t *self);
