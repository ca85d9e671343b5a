/* What the master is to read of the target's own metrics, and from where. */
#pragma once

#include "common/base/error.h"

enum { MONITOR_MAX_ENDPOINTS = 32, MONITOR_MAX_NAMED = 100 };

typedef enum {
    MONITOR_LEVEL,
    MONITOR_RATIO,
    MONITOR_BYTES,
    MONITOR_BYTES_PER_S,
    MONITOR_PER_S,
} monitor_unit_t;

typedef enum {
    MONITOR_CPU,
    MONITOR_CPU_CORE,
    MONITOR_CPU_STEAL,
    MONITOR_MEMORY,
    MONITOR_MEMORY_SHARE,
    MONITOR_DISK,
    MONITOR_DISK_READ,
    MONITOR_DISK_WRITE,
    MONITOR_NETWORK_IN,
    MONITOR_NETWORK_OUT,
    MONITOR_LISTEN_OVERFLOWS,
    MONITOR_RETRANSMITS,
    MONITOR_CONNTRACK,
    MONITOR_DESCRIPTORS,
    MONITOR_NAMED, /* a metric that the scenario names; those above are recognised */
} monitor_kind_t;

typedef struct {
    char *url;    /* may hold credentials, so it is never shown */
    char *source; /* what results call it */
    bool insecure;
    size_t first_monitor, monitor_count; /* among the plan's */
} monitor_endpoint_t;

/* One figure over time. */
typedef struct monitor {
    char *name;
    size_t endpoint;
    monitor_kind_t kind;
    monitor_unit_t unit;
    bool rate; /* it is the change between two scrapes */

    /* Of MONITOR_NAMED: */
    char *metric;
    char **labels; /* a name, its value, and so on; NULL-terminated */
} monitor_t;

/* "level", "ratio" and so on, as the summary spells them; NULL-terminated. */
extern const char *const monitor_unit_names[];

/* The name is the caller's to free, by monitor_clear. */
monitor_t monitor_recognised(monitor_kind_t kind, size_t endpoint);
bool monitor_name_is_recognised(const char *name);

/* By Prometheus's conventions for the ends of names. */
monitor_unit_t monitor_unit_of(const char *metric, bool rate);

/* Checks a URL, and gives it the path /metrics if it has none. `source` is its host, port and any
 * other path. No message repeats the URL. */
bool monitor_endpoint_init(monitor_endpoint_t *self, const char *url, GError **error);

void monitor_endpoint_clear(monitor_endpoint_t *self);
void monitor_clear(monitor_t *self);
