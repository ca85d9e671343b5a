#include "worker/net/route.h"

#include <errno.h>
#include <netinet/tcp.h>
#include <unistd.h>

static const int on = 1;

/* Returns 0 or an errno value. */
static int bind_source(int fd, const net_addresses_t *sources, int family, uint32_t turn)
{
    for (uint32_t i = 0; i < sources->count; i++) {
        const net_address_t *source = &sources->items[(turn + i) % sources->count];
        if (source->any.sa_family != family)
            continue;
        /* Leaves the choice of port to connect, which can use one port for many targets. */
        setsockopt(fd, IPPROTO_IP, IP_BIND_ADDRESS_NO_PORT, &on, sizeof on);
        return bind(fd, &source->any, sizeof *source) == 0 ? 0 : errno;
    }
    return EAFNOSUPPORT;
}

int route_socket(const route_t *self, int family, uint32_t turn)
{
    int fd = socket(family, SOCK_STREAM | SOCK_NONBLOCK | SOCK_CLOEXEC, 0);
    if (fd < 0)
        return -errno;
    setsockopt(fd, IPPROTO_TCP, TCP_NODELAY, &on, sizeof on);
    int error = self->sources ? bind_source(fd, self->sources, family, turn) : 0;
    if (!error)
        return fd;
    close(fd);
    return -error;
}

static bool read_sources(route_t *self, GError **error)
{
    char **texts = self->options->source_addresses;
    if (!texts || !*texts)
        return true;
    if (!(self->sources = net_addresses_parse(texts, error)))
        return false;
    for (uint32_t i = 0; i < self->sources->count; i++) {
        int fd = route_socket(self, self->sources->items[i].any.sa_family, i);
        if (fd < 0)
            return error_set(error, "cannot send from %s: %s", texts[i], g_strerror(-fd));
        close(fd);
    }
    return true;
}

static bool read_pins(route_t *self, GError **error)
{
    if (!self->options->resolve)
        return true;
    self->pins = g_hash_table_new_full(NULL, NULL, NULL, g_rc_box_release);
    GHashTableIter pins;
    g_hash_table_iter_init(&pins, self->options->resolve);
    for (void *texts; g_hash_table_iter_next(&pins, NULL, &texts);) {
        const char *first = *(char **)texts;
        if (!strchr(first, ':') && !g_hostname_is_ip_address(first))
            continue; /* a name, to be looked up instead */
        net_addresses_t *addresses = net_addresses_parse(texts, error);
        if (!addresses)
            return false;
        g_hash_table_insert(self->pins, texts, addresses);
    }
    return true;
}

static bool read_proxy(route_t *self, GError **error)
{
    if (!self->options->proxy || (self->proxy = origin_of_proxy(self->options->proxy, error)))
        return true;
    g_prefix_error(error, "proxy: ");
    return false;
}

route_t *route_new(const plan_http_t *options, network_t *network, GError **error)
{
    route_t *self = g_new0(route_t, 1);
    self->options = options;
    self->network = network;
    self->tls = tls_new(options, network->stores, error);
    if (!self->tls || !read_sources(self, error) || !read_pins(self, error) ||
        !read_proxy(self, error))
        route_destroy(&self);
    return self;
}

void route_destroy(route_t **self)
{
    route_t *route = g_steal_pointer(self);
    if (!route)
        return;
    tls_destroy(&route->tls);
    origin_unref(&route->proxy);
    g_clear_pointer(&route->pins, g_hash_table_destroy);
    g_clear_pointer(&route->sources, g_rc_box_release);
    g_free(route);
}

const origin_t *route_peer(const route_t *self, const origin_t *origin)
{
    return self->proxy ? self->proxy : origin;
}

static char **find_pin(const route_t *self, const origin_t *peer)
{
    g_autofree char *with_port = g_strdup_printf("%s:%u", peer->host, peer->port);
    char **pin = g_hash_table_lookup(self->options->resolve, with_port);
    return pin ? pin : g_hash_table_lookup(self->options->resolve, peer->host);
}

void route_find(const route_t *self, const origin_t *origin, net_lookup_t *lookup)
{
    const origin_t *peer = route_peer(self, origin);
    char **pin = self->pins ? find_pin(self, peer) : NULL;
    net_addresses_t *addresses = pin ? g_hash_table_lookup(self->pins, pin) : NULL;
    if (addresses)
        lookup->found(lookup, addresses);
    else
        resolver_find(self->network->resolver, pin ? pin[0] : peer->lookup, lookup);
}
