/* A cluster in one process, on a virtual clock and a network that misbehaves. The master, sessions,
 * spawners and scripts are the real ones; only the loop and the HTTP client are replaced. */
#pragma once

#include "common/base/rng.h"
#include "master/master.h"
#include "worker/control/master_session.h"
#include "worker/control/orders.h"
#include "worker/loop/timers.h"

enum { MAX_NODES = 12, MAX_RUNS = 8, MAX_IDS = 64, MAX_ROWS = 64 };

#define HEARTBEAT_TIMEOUT SECOND

typedef struct node node_t;

struct loop {
    node_t *node;
    usec_t skew; /* this machine's clock minus the world's */
    timers_t timers;
};

/* Where frames arrive. While it is paused they wait. */
typedef struct {
    GQueue frames;
    usec_t paused_until;
} port_t;

struct node {
    char id[16];
    bool alive, leaving;
    port_t port;
    usec_t cannot_send_until, cannot_hear_until;
    usec_t heard_master_at;

    loop_t loop;
    master_lease_t lease;
    master_session_t *session;
    orders_t *orders;
    GQueue inbox, reports;
    usec_t next_tick;
};

/* What the target saw of one run. */
typedef struct {
    int64_t requests, replies, iterations;
    uint8_t rows[MAX_ROWS];
    const void *latest_user[MAX_IDS]; /* the session that last took each id */
    int64_t highest_id;
} target_t;

typedef struct {
    usec_t now;
    rng_t rng;
    double loss, repeats;
    usec_t longest_delay;

    master_t *master;
    master_config_t master_config;
    port_t master_port;
    usec_t next_master_tick;

    node_t nodes[MAX_NODES];
    size_t node_count;
    timers_t in_flight;
    target_t targets[MAX_RUNS]; /* run n loads http://n */
    const char *broken_rule;
    bool tracing;
} world_t;

extern world_t world;

void world_begin(uint64_t seed);
void world_end(void);

/* Replaces any earlier master, as a restart does. */
void world_start_master(void);
void world_start_worker(void);
void world_crash(node_t *node);
void world_terminate(node_t *node);

void world_run_until(usec_t until);

static inline void world_require(bool holds, const char *rule)
{
    if (!holds && !world.broken_rule)
        world.broken_rule = rule;
}
