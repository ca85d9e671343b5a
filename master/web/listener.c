#include "master/web/listener.h"

#include <errno.h>
#include <netdb.h>
#include <sys/socket.h>
#include <unistd.h>

static int listen_at(const struct addrinfo *place, const char **cause)
{
    const int yes = 1;
    int listener = socket(place->ai_family, SOCK_STREAM | SOCK_NONBLOCK | SOCK_CLOEXEC, 0);
    if (listener >= 0 && setsockopt(listener, SOL_SOCKET, SO_REUSEADDR, &yes, sizeof yes) == 0 &&
        bind(listener, place->ai_addr, place->ai_addrlen) == 0 && listen(listener, SOMAXCONN) == 0)
        return listener;
    *cause = g_strerror(errno);
    if (listener >= 0)
        close(listener);
    return -1;
}

static int resolve_and_listen(const address_t *address, const char **cause)
{
    const char *host = g_str_equal(address->host, "*") ? "0.0.0.0" : address->host;
    g_autofree char *port = g_strdup_printf("%d", address->port);
    const struct addrinfo hints = {.ai_socktype = SOCK_STREAM, .ai_flags = AI_NUMERICSERV};
    struct addrinfo *places;
    int failure = getaddrinfo(host, port, &hints, &places);
    if (failure) {
        *cause = gai_strerror(failure);
        return -1;
    }
    int listener = -1;
    for (const struct addrinfo *place = places; place && listener < 0; place = place->ai_next)
        listener = listen_at(place, cause);
    freeaddrinfo(places);
    return listener;
}

int listener_open(const address_t *address, GError **error)
{
    const char *cause = NULL;
    int listener = resolve_and_listen(address, &cause);
    if (listener < 0) {
        g_autofree char *place = address_text(address);
        error_set(error, "cannot serve the dashboard on %s: %s; use --web HOST:PORT or --web off",
                  place, cause);
    }
    return listener;
}
