/* A listening TCP socket, for the HTTP servers. */
#pragma once

/* Returns a non-blocking socket on the first of the host's addresses that can be bound, and sets
 * *port to the port it got. The host "*" is every IPv4 address. On failure it returns -1 and sets
 * *cause to static text. */
int listen_open(const char *host, int *port, const char **cause);
