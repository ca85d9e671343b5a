#include "master/results/workers/slow_hosts.h"

#include <glib.h>

#include "master/summary/read.h"

enum { LEAST_REQUESTS = 50, SLOW_FACTOR = 2, LEAST_GAP_MS = 5 };

static double p95_of(const json_t *host)
{
    return summary_number(json_object_get(host, "latency_ms"), "p95");
}

static bool is_comparable(const json_t *host)
{
    return summary_count(host, "requests") >= LEAST_REQUESTS;
}

static int compare_doubles(const void *a, const void *b)
{
    return (*(const double *)a > *(const double *)b) - (*(const double *)a < *(const double *)b);
}

void slow_hosts_mark(json_t *hosts)
{
    g_autoptr(GArray) figures = g_array_new(FALSE, FALSE, sizeof(double));
    for (size_t i = 0; i < json_array_size(hosts); i++) {
        double p95 = p95_of(json_array_get(hosts, i));
        g_array_append_vals(figures, &p95, is_comparable(json_array_get(hosts, i)));
    }
    g_array_sort(figures, compare_doubles);
    /* The lower median, so that one of two can be slow. */
    double usual = figures->len > 0 ? g_array_index(figures, double, (figures->len - 1) / 2) : 0;
    for (size_t i = 0; i < json_array_size(hosts); i++) {
        json_t *host = json_array_get(hosts, i);
        bool slow = is_comparable(host) && p95_of(host) >= SLOW_FACTOR * usual &&
                    p95_of(host) >= usual + LEAST_GAP_MS;
        json_object_set_new(host, "slow", json_boolean(slow));
    }
}
