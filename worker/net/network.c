#include "worker/net/network.h"

#include <signal.h>
#include <unistd.h>

#include "worker/net/buffer.h"
#include "worker/net/tls.h"

#define DNS_LIFETIME (30 * SECOND)
#define TRIM_INTERVAL (2 * SECOND)

static void trim_buffers(loop_timer_t *timer)
{
    network_t *self = LOOP_OWNER(timer, network_t, trim_timer);
    buffer_pool_trim();
    loop_timer_start(self->loop, timer, loop_now(self->loop) + TRIM_INTERVAL);
}

void network_ask_for_stamps(int fd)
{
    setsockopt(fd, SOL_SOCKET, SO_TIMESTAMPNS, &(int){1}, sizeof(int));
}

network_t *network_new(loop_t *loop)
{
    (void)signal(SIGPIPE, SIG_IGN); /* libcurl's OpenSSL writes to sockets with a plain write */
    network_t *self = g_new0(network_t, 1);
    self->loop = loop;
    self->resolver = resolver_new(loop, net_system_name_service, DNS_LIFETIME);
    self->stores = tls_stores_new();
    stamps_check(&self->stamps);
    /* The kernel starts stamping a while after the first socket asks, and stops after the last. */
    self->stamped_socket = socket(AF_INET, SOCK_DGRAM | SOCK_CLOEXEC, 0);
    network_ask_for_stamps(self->stamped_socket);
    buffer_pool_open();
    self->trim_timer.fire = trim_buffers;
    trim_buffers(&self->trim_timer);
    return self;
}

void network_destroy(network_t **self)
{
    network_t *network = g_steal_pointer(self);
    if (!network)
        return;
    loop_timer_stop(network->loop, &network->trim_timer);
    buffer_pool_close();
    if (network->stamped_socket >= 0)
        close(network->stamped_socket);
    g_hash_table_destroy(network->stores);
    resolver_destroy(&network->resolver);
    g_free(network);
}
