/* A small web shop to try Throng on. It keeps no state, and accepts any login and any cart. */
#pragma once

#include "proto/transport/address.h"

typedef struct demo_shop demo_shop_t;

/* Serves on a thread of its own, which takes no signals. */
demo_shop_t *demo_shop_new(const address_t *address, GError **error);
void demo_shop_destroy(demo_shop_t **self);

const char *demo_shop_url(const demo_shop_t *self);

/* The requests that it has answered. */
int64_t demo_shop_count(const demo_shop_t *self);
