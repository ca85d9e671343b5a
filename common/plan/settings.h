/* The load options of one run, from the command line, `ctl start` or the dashboard. */
#pragma once

#include "common/base/option.h"

#define SETTING_UNSET (-1)

typedef enum { ENGINE_AUTO, ENGINE_NATIVE, ENGINE_CURL } engine_t;
typedef enum { FIND_NOTHING = SETTING_UNSET, FIND_RATE, FIND_USERS } find_t;

typedef struct {
    /* These override the plan, and are NULL or SETTING_UNSET unless given. */
    char *host;
    char *group;
    int64_t users;
    double spawn_rate;
    usec_t ramp_up;
    usec_t run_time;
    int64_t iterations;
    double rate;
    int64_t seed; /* the master draws one for a run that has none */
    find_t find;
    double max; /* of what is to be found */
    usec_t trial;

    usec_t warm_up;
    usec_t stop_timeout;
    usec_t setup_timeout, teardown_timeout; /* 0: no limit */
    usec_t timeout;
    engine_t engine;
    int64_t max_names;
    int64_t allow_lost_workers;
    int64_t script_memory_mb;
    bool reset_stats; /* start the statistics afresh when the first ramp ends */
    GPtrArray *tags, *exclude_tags;
    GPtrArray *env; /* "KEY=VALUE": secret, so never logged or reported */
    GPtrArray *thresholds;
    GPtrArray *monitors; /* URLs, which may hold credentials */
    GPtrArray *labels;   /* "KEY=VALUE"; of two with one key, the later holds */

    /* What is in force from settings_set, as "name=value": the form in which settings travel. */
    GPtrArray *given;
} settings_t;

extern const option_t settings_options[];

settings_t *settings_new(void);
void settings_destroy(settings_t **self);

/* `name` is an option's long name or alias. Checks the value, such as the form of a host. */
bool settings_set(settings_t *self, const char *name, const char *value, GError **error);

/* Lays the NULL-terminated "name=value" entries over what is set. One of --spawn-rate and
 * --ramp-up replaces an earlier other; both in one `given` is an error. Tags replace earlier
 * tags, while --env and --threshold add to what is there. --find drops the load of a plain run. */
bool settings_apply(settings_t *self, char *const *given, GError **error);

/* The entries of `given`, NULL-terminated, for g_strfreev. */
char **settings_given(const settings_t *self);

/* Whether `url` is one that paths can be added to. */
bool settings_check_host(const char *url, GError **error);
