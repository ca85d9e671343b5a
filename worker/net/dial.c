#include "worker/net/dial.h"

net_failure_t net_failure_of(failure_t kind, int error)
{
    return (net_failure_t){net_is_shortage(error) ? FAILURE_GENERATOR : kind, g_strerror(error)};
}

static void on_addresses(net_lookup_t *lookup, net_addresses_t *addresses)
{
    dial_t *self = LOOP_OWNER(lookup, dial_t, lookup);
    if (addresses->shortage) {
        self->failed(self, net_failure_of(FAILURE_DNS, addresses->shortage));
    } else if (addresses->count == 0) {
        self->failed(self, (net_failure_t){FAILURE_DNS, gai_strerror(addresses->error)});
    } else {
        self->addresses = g_rc_box_acquire(addresses);
        self->first = addresses->turn++ % addresses->count;
        self->tried = 0;
        self->connect(self);
    }
}

void dial_start(dial_t *self, const endpoint_t *endpoint)
{
    dial_stop(self);
    if (!tls_load_identity(endpoint->route->tls, endpoint->identity)) {
        self->failed(self, (net_failure_t){FAILURE_GENERATOR,
                                           "a client certificate or its key is not valid"});
        return;
    }
    self->lookup.found = on_addresses;
    route_find(endpoint->route, endpoint->origin, &self->lookup);
}

const net_address_t *dial_address(const dial_t *self)
{
    return &self->addresses->items[(self->first + self->tried) % self->addresses->count];
}

void dial_next(dial_t *self, int error)
{
    if (!net_is_shortage(error) && ++self->tried < self->addresses->count)
        self->connect(self);
    else
        self->failed(self, net_failure_of(FAILURE_CONNECT, error));
}

void dial_stop(dial_t *self)
{
    net_lookup_cancel(&self->lookup);
    g_clear_pointer(&self->addresses, g_rc_box_release);
}
