/* Where a master listens. */
#pragma once

#include "common/base/error.h"

#define ADDRESS_DEFAULT_PORT 5557

typedef struct {
    char host[256]; /* a name, an address without brackets, or "*" */
    int port;       /* 0 when binding: any free one */
} address_t;

/* "HOST", "HOST:PORT", "[::1]:PORT" or ":PORT", which means 127.0.0.1. */
bool address_parse(address_t *self, const char *text, int default_port, GError **error);

/* Whether it stands for every address of this machine. */
bool address_is_wildcard(const address_t *self);

/* "HOST:PORT", which the caller frees. */
char *address_text(const address_t *self);
