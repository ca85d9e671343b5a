/* Reads this process's health. Zero it to begin with. */
#pragma once

#include "common/stats/health.h"
#include "worker/control/threads.h"

typedef struct {
    health_t health;
    usec_t read_at, cpu_time;
    int stuck_readings;
} health_reader_t;

/* The latest reading, renewed about once a second. It ends the process if the loop has been inside
 * one call for half a minute, since nothing else can interrupt a library function. The time
 * spent loading a scenario is left out. */
const health_t *health_read(health_reader_t *self, const threads_t *threads);
