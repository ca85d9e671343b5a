#include "master/diagnosis/run_facts.h"

#include <math.h>

#include "common/stats/health.h"
#include "master/summary/read.h"

#define FULL_RESOURCE 0.9
/* A process that uses more has several threads, and may have room for more still. */
#define ONE_CORE 1.05

enum { LEAST_READINGS = 2, LIVE_READINGS = 3 };

static const json_t *first_error(const json_t *summary, const char *kind)
{
    const json_t *error;
    for (EACH_IN(error, summary, "errors"))
        if (g_str_equal(summary_text(error, "kind"), kind))
            return error;
    return NULL;
}

static void read_worker(run_facts_t *self, const json_t *worker)
{
    const json_t *peak = json_object_get(worker, "peak_health");
    const json_t *latest = json_object_get(worker, "health");
    saturation_t *saturation = &self->saturation;
    self->lag_ms = fmax(self->lag_ms, summary_number(peak, "loop_lag_ms"));
    self->cpu_percent = fmax(self->cpu_percent, summary_number(peak, "cpu_percent"));
    if (!summary_flag(worker, "saturated"))
        return;
    saturation->workers++;
    saturation->seconds = fmax(saturation->seconds, summary_number(worker, "saturated_s"));
    saturation->cpu_percent = fmax(saturation->cpu_percent, summary_number(peak, "cpu_percent"));
    saturation->lag_ms = fmax(saturation->lag_ms, summary_number(peak, "loop_lag_ms"));
    /* Without the key it is of a release whose saturated workers all did. */
    saturation->inflates |= !json_is_false(json_object_get(worker, "inflates_latency"));
    saturation->goes_on |=
        self->is_live &&
        (summary_number(latest, "cpu_percent") >= HEALTH_MAX_CPU_PERCENT ||
         summary_number(latest, "loop_lag_ms") * MILLISECOND >= HEALTH_MAX_LOOP_LAG);
}

/* The mean of the high readings, if they are a tenth of all or most of the latest; otherwise 0. */
static double full_level(const json_t *monitor, bool is_live)
{
    size_t count = summary_length(monitor, "series");
    size_t first = is_live ? count - MIN(count, LIVE_READINGS) : 0;
    double sum = 0, high = 0;
    const json_t *point;
    for (EACH_IN(point, monitor, "series")) {
        double value = summary_number(point, "value");
        if (point_index >= first && value >= FULL_RESOURCE && value <= ONE_CORE) {
            sum += value;
            high++;
        }
    }
    return high >= fmax(LEAST_READINGS, (double)(count - first) / 10) ? sum / high : 0;
}

static void read_monitors(run_facts_t *self, const json_t *summary)
{
    static const char *const resources[][2] = {
        {"cpu", "CPU"}, {"disk", "disk"}, {"memory_share", "memory"}, {"cpu_core", "busiest core"}};
    for (size_t i = 0; i < G_N_ELEMENTS(resources); i++) {
        const json_t *monitor;
        for (EACH_IN(monitor, summary, "monitors")) {
            bool is_it = g_str_equal(summary_text(monitor, "name"), resources[i][0]);
            double level = is_it ? full_level(monitor, self->is_live) : 0;
            if (level == 0)
                continue;
            self->has_full_cpu = i == 0;
            self->full_resource = g_strdup_printf("%s at %.0f%% on %s", resources[i][1],
                                                  level * 100, summary_text(monitor, "source"));
            return;
        }
    }
}

void run_facts_init(run_facts_t *self, const json_t *summary, bool is_live)
{
    const json_t *script_error = json_array_get(json_object_get(summary, "script_errors"), 0);
    *self =
        (run_facts_t){.is_live = is_live,
                      .shortage = first_error(summary, "generator"),
                      .own_failure = script_error ? script_error : first_error(summary, "user")};
    const json_t *worker;
    for (EACH_IN(worker, summary, "workers"))
        read_worker(self, worker);
    read_monitors(self, summary);
}

void run_facts_clear(run_facts_t *self)
{
    g_clear_pointer(&self->full_resource, g_free);
}
