/* What a summary says of the whole run, read once for all of its groups. */
#pragma once

#include <jansson.h>
#include <stdbool.h>
#include <stdint.h>

typedef struct {
    int64_t workers;                     /* that were saturated */
    double seconds, cpu_percent, lag_ms; /* the highest of any of them */
    bool inflates, goes_on;
} saturation_t;

typedef struct {
    bool is_live;
    const json_t *shortage;    /* an error of the generator's, or NULL */
    const json_t *own_failure; /* the commonest script error or u:fail, or NULL */
    saturation_t saturation;
    double cpu_percent, lag_ms; /* the highest of any worker */
    char *full_resource;        /* "CPU at 98% on db:9100", or NULL */
    bool has_full_cpu;
} run_facts_t;

void run_facts_init(run_facts_t *self, const json_t *summary, bool is_live);
void run_facts_clear(run_facts_t *self);
