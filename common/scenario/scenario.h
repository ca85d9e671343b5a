/* A loaded scenario: its sandboxed Lua state and the plan that it declared. Master and workers
 * load it the same way. Workers then add what only they can do (see worker/script). */
#pragma once

#include <lua.h>

#include "common/lua/sandbox.h"
#include "common/plan/bundle.h"
#include "common/plan/plan.h"
#include "common/plan/settings.h"

typedef struct scenario scenario_t;

/* The metatables, in the Lua registry, of the objects that a scenario makes while it loads. Each
 * is its own __index, so a worker can set the methods: next, add, record and set. */
#define SCENARIO_DATA_TYPE "throng.csv"        /* userdata: a size_t index into plan.data */
#define SCENARIO_COUNTER_TYPE "throng.counter" /* userdata: the terminated name */
#define SCENARIO_TIMER_TYPE "throng.timer"     /* userdata: the terminated name */
#define SCENARIO_GAUGE_TYPE "throng.gauge"     /* userdata: the terminated name */
/* The registry key of the table that `require "throng"` returns. */
#define SCENARIO_MODULE "throng.module"
/* The registry key of a table from each string that throng.file has returned to its path. */
#define SCENARIO_FILES "throng.files"

/* Runs the bundle's first file and checks what it declares against `settings`. Both must outlive
 * the scenario. `stream` picks the sequence of math.random for the seed: 0 on the master, and a
 * number of its own on each worker. Errors start with "file:line: " wherever there is one. */
scenario_t *scenario_load(bundle_t *bundle, const settings_t *settings, uint64_t stream,
                          GError **error);
void scenario_destroy(scenario_t **self);

/* Fails if the scenario plainly needs a host, and has none. Only a run has to have one. */
bool scenario_check_host(const scenario_t *self, GError **error);

const plan_t *scenario_plan(const scenario_t *self);
const bundle_t *scenario_bundle(const scenario_t *self);
sandbox_t *scenario_sandbox(const scenario_t *self);

typedef struct {
    bool ended;
    int64_t users;
    double spawn_rate; /* INFINITY if the shape gave none */
} scenario_shape_t;

/* Asks a group's shape function what it wants, `elapsed` after the group's delay. */
bool scenario_shape(scenario_t *self, const plan_group_t *group, usec_t elapsed,
                    scenario_shape_t *shape, GError **error);
