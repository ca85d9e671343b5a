/* A row's latencies by status. The first status since its last delta is left out, since the master
 * can subtract; so a row with only one keeps nothing here. */
#pragma once

#include "common/stats/histogram.h"

/* A list; NULL is empty. */
typedef struct status_times {
    struct status_times *next;
    int status;
    histogram_t latencies;
} status_times_t;

void status_times_record(status_times_t **list, int status, usec_t latency);
void status_times_clear(status_times_t **list);
