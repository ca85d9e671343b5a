#include "worker/stats/status_times.h"

void status_times_record(status_times_t **list, int status, usec_t latency)
{
    while (*list && (*list)->status != status)
        list = &(*list)->next;
    if (!*list) {
        *list = g_new0(status_times_t, 1);
        (*list)->status = status;
    }
    histogram_record(&(*list)->latencies, latency);
}

void status_times_clear(status_times_t **list)
{
    while (*list) {
        status_times_t *first = *list;
        *list = first->next;
        histogram_clear(&first->latencies);
        g_free(first);
    }
}
