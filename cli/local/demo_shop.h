/* A small web shop to try Throng on. It keeps no state, and accepts any login and any cart. */
#pragma once

#include "proto/transport/address.h"

typedef struct shop shop_t;

/* Serves on a thread of its own, which takes no signals. */
shop_t *shop_new(const address_t *address, GError **error);
void shop_destroy(shop_t **self);

const char *shop_url(const shop_t *self);

/* The requests that it has answered. */
int64_t shop_count(const shop_t *self);
