/* What a Locust master tells a worker. Only numbers, names, a host and tags are ever taken from
 * it: `locustfile`, `update_user_class` and custom messages are not understood. */
#pragma once

#include <stdint.h>

#include "common/base/clock.h"
#include "common/base/error.h"
#include "common/base/view.h"

typedef enum {
    LOCUST_OTHER,
    LOCUST_ACK,
    LOCUST_HEARTBEAT,
    LOCUST_SPAWN,
    LOCUST_STOP,
    LOCUST_QUIT,
} locust_order_type_t;

typedef struct {
    double timestamp;
    GHashTable *users;         /* Locust's class name -> how many this worker is to have */
    char *host;                /* may be NULL, as may both lists of tags */
    char *tags, *exclude_tags; /* separated by commas */
    usec_t stop_timeout;
    int64_t expected_workers; /* at least 1 */
} locust_spawn_t;

typedef struct {
    locust_order_type_t type;
    int64_t index; /* in an ack: this worker's number, from 0 */
    locust_spawn_t spawn;
} locust_order_t;

/* The caller clears the order, whatever the result. */
bool locust_order_decode(locust_order_t *self, view_t frame, GError **error);
void locust_order_clear(locust_order_t *self);
