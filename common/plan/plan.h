/* What a scenario asks for, checked, with the load options applied. Plain data: the master
 * schedules from it and workers run from it. Lua functions are references into the registry of
 * the scenario's state, or PLAN_NO_FUNCTION. Each `where` is "file:line". */
#pragma once

#include <glib.h>

#include "common/base/clock.h"
#include "common/csv/table.h"
#include "common/plan/class_mix.h"
#include "common/plan/curve.h"
#include "common/plan/graph.h"
#include "common/plan/threshold.h"
#include "common/stats/name_table.h"

#define PLAN_NO_FUNCTION 0
#define PLAN_MAX_USERS 10000000
#define PLAN_DEFAULT_MAX_USERS 10000 /* of an open group */

typedef struct {
    char *name;
    double weight;
    int run;
} plan_task_t;

typedef struct {
    char *name, *where;
    int priority;
    bool always_run;
    int run;
} plan_step_t;

typedef struct {
    enum { WAIT_NONE, WAIT_BETWEEN, WAIT_PACING, WAIT_FUNCTION } kind;
    usec_t min, max; /* equal for a constant wait and for pacing */
    int function;
} plan_wait_t;

typedef struct {
    GBytes *certificate, *key; /* PEM */
} plan_identity_t;

typedef enum { PLAN_TLS_1_0, PLAN_TLS_1_1, PLAN_TLS_1_2, PLAN_TLS_1_3 } plan_tls_version_t;

typedef struct {
    enum { HTTP_VERSION_1_1, HTTP_VERSION_2 } version;
    uint32_t pool_size; /* 0: each user has its own connections */
    bool keep_alive, insecure;
    char *proxy;
    GBytes *ca;                  /* PEM; NULL: the system's store */
    plan_identity_t *identities; /* user n presents number (n - 1) % identity_count */
    size_t identity_count;
    plan_tls_version_t tls_min, tls_max;
    char *ciphers; /* NULL, or names with colons between them */
    /* NULL, or "host" or "host:port" in lower-case ASCII -> GStrv of addresses, or of one name */
    GHashTable *resolve;
    char **source_addresses; /* NULL, or NULL-terminated */
} plan_http_t;

typedef struct {
    char *name, *where;
    class_mix_share_t share;
    char *host; /* may be NULL, when every request has a whole URL */
    plan_wait_t wait;
    int on_start, on_stop;
    plan_task_t *tasks; /* those that the tag options leave */
    size_t task_count;
    plan_step_t *steps;
    size_t step_count;
    graph_t *step_graph;
    uint32_t *step_order;
    bool parallel;
    plan_http_t http;
} plan_class_t;

typedef enum { PHASE_SETUP, PHASE_MAIN, PHASE_TEARDOWN } plan_phase_t;

typedef enum {
    ON_ERROR_CONTINUE,
    ON_ERROR_NEXT_ITERATION,
    ON_ERROR_STOP_USER,
    ON_ERROR_STOP_TEST,
    ON_ERROR_STOP_TEST_NOW,
} plan_on_error_t;

typedef struct {
    char *name, *where;
    plan_phase_t phase;
    uint32_t number;   /* from 1 within its phase: the G of "GROUP G-N" */
    uint32_t *classes; /* indexes into the plan's classes; each has something to run */
    size_t class_count;

    bool open; /* the curve gives arrivals a second, not users */
    bool poisson;
    bool staged;       /* the curve came from `stages` */
    bool searched;     /* --find sets its load, and the curve only shows the most */
    curve_t curve;     /* timed from the end of the delay; empty when there is a shape */
    int shape;         /* see scenario_shape */
    int64_t users;     /* the most at once: the curve's peak, or max_users; 0 with a shape */
    double spawn_rate; /* users a second, also when moving them; INFINITY for all at once */
    bool keeps_pace;   /* the spawn rate was given, so it holds for later changes too */
    usec_t delay;
    usec_t duration;    /* from the end of the delay, and at most that of the stages; or NEVER */
    int64_t loops;      /* for each user; 0: no limit */
    int64_t iterations; /* for the cluster; 0: no limit */
    plan_on_error_t on_error;
    bool same_user;
} plan_group_t;

/* Loads are iterations a second if the group is open, and otherwise users. */
typedef struct {
    const plan_group_t *group; /* NULL without --find */
    double first, max;
    usec_t trial;
    usec_t ramp_up;  /* of each rise; negative unless it was given */
    bool adds_users; /* the open group's cap on users is only a default, so it may be raised */
} plan_search_t;

typedef struct {
    char *path, *where;
    enum { DATA_CYCLE, DATA_RANDOM, DATA_PER_USER, DATA_ONCE } mode;
    bool stops_test;  /* when it is empty; otherwise the user stops */
    bool may_run_out; /* the scenario says what is to happen then */
    table_t *table;
} plan_data_t;

typedef struct {
    plan_class_t *classes;
    size_t class_count;
    plan_group_t *groups; /* at least one */
    size_t group_count;
    graph_t *group_graph; /* `depends_on` only; phases order groups as well */
    plan_data_t *data;
    size_t data_count;
    threshold_t *thresholds; /* the scenario's, then those of --threshold */
    size_t threshold_count;
    monitor_endpoint_t *endpoints;
    size_t endpoint_count;
    monitor_t *monitors; /* in the order of their endpoints */
    size_t monitor_count;
    plan_search_t search;
    usec_t run_time; /* ends the main phase, however many groups it has; or NEVER */
} plan_t;

/* The values of the enums, as a scenario spells them; NULL-terminated. */
extern const char *const plan_tls_version_names[];
extern const char *const plan_phase_names[];
extern const char *const plan_on_error_names[];
extern const char *const plan_data_mode_names[];

void plan_clear(plan_t *self);
void plan_class_clear(plan_class_t *self);
void plan_group_clear(plan_group_t *self);
void plan_data_clear(plan_data_t *self);

/* A new mix over the group's classes: its indexes count into group->classes. */
class_mix_t *plan_group_mix(const plan_t *self, const plan_group_t *group);

/* The main-phase group that load options apply to: the one named, or else the only one. */
const plan_group_t *plan_target_group(const plan_t *self, const char *name, GError **error);

/* How long the plan or a phase takes, or NEVER if that depends on how it goes. */
usec_t plan_duration(const plan_t *self);
usec_t plan_phase_duration(const plan_t *self, plan_phase_t phase);

/* For each group, the latest time at which its delay begins, from the start of its phase; NEVER
 * if it waits for a group with no duration. The caller frees the array. */
usec_t *plan_group_starts(const plan_t *self);

/* No more users than this run at once, so no u.id is higher. Groups with a shape count as 0. */
int64_t plan_most_users(const plan_t *self);

/* Whether a group can end before the run is stopped. */
bool plan_group_ends(const plan_group_t *group);

/* Whether the run has a planned end. */
bool plan_ends(const plan_t *self);

/* Whether a threshold names it in that scope. */
bool plan_covers(const plan_t *self, scope_t scope, const name_table_key_t *key);

/* Has a table of that scope's names spare those that a threshold covers. Its keys are a name and,
 * for requests, a method. The plan must outlive the table. */
void plan_spare_names(const plan_t *self, scope_t scope, name_table_t *table);
