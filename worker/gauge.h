/* Reads this process's health. Zero it to begin with. */
#pragma once

#include "common/health.h"
#include "worker/loop.h"

typedef struct {
    health_t health;
    usec_t read_at, cpu_time;
    int stuck_readings;
} gauge_t;

/* The latest reading, renewed about once a second. It ends the process if the loop has been inside
 * one call for half a minute, since nothing else can interrupt a library function. */
const health_t *gauge_read(gauge_t *self, loop_t *loop);

/* Forgets how busy the process has been so far. */
void gauge_restart(gauge_t *self, loop_t *loop);
