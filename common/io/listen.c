#include "common/io/listen.h"

#include <errno.h>
#include <glib.h>
#include <netdb.h>
#include <netinet/in.h>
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

static int port_of(int listener)
{
    union {
        struct sockaddr any;
        struct sockaddr_in v4;
        struct sockaddr_in6 v6;
    } bound = {.v6 = {0}};
    getsockname(listener, &bound.any, &(socklen_t){sizeof bound});
    return ntohs(bound.any.sa_family == AF_INET6 ? bound.v6.sin6_port : bound.v4.sin_port);
}

int listen_open(const char *host, int *port, const char **cause)
{
    g_autofree char *service = g_strdup_printf("%d", *port);
    const struct addrinfo hints = {.ai_socktype = SOCK_STREAM, .ai_flags = AI_NUMERICSERV};
    struct addrinfo *places;
    int failure = getaddrinfo(g_str_equal(host, "*") ? "0.0.0.0" : host, service, &hints, &places);
    if (failure) {
        *cause = gai_strerror(failure);
        return -1;
    }
    int listener = -1;
    for (const struct addrinfo *place = places; place && listener < 0; place = place->ai_next)
        listener = listen_at(place, cause);
    freeaddrinfo(places);
    if (listener >= 0)
        *port = port_of(listener);
    return listener;
}
