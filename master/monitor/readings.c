#include "master/monitor/readings.h"

#include "common/base/log.h"
#include "common/base/text.h"
#include "common/base/units.h"
#include "master/monitor/track.h"
#include "master/summary/values.h"

/* The points of one series, and of all together. */
enum { SERIES_POINTS = 720, TOTAL_POINTS = 24000 };

/* A run may end this long after its last scrape without anything being amiss. */
#define USUAL_PAUSE (3 * SECOND)

#define UNRECOGNISED                                                                               \
    "it has neither node_exporter's metrics nor the process_* ones; name a metric with "           \
    "throng.monitor"

/* How scrapes, or the readings of one monitor, have fared. */
typedef struct {
    int64_t tries, failures; /* of those that are measured */
    char *error;             /* the latest of them */
    bool logged;
} record_t;

typedef struct {
    track_t *track;
    record_t record;
    bool offered;
} figure_t;

typedef struct {
    record_t record;
    bool heard, recognised, of_process;
    usec_t covered_until; /* by the scrapes that have ended */
} source_t;

struct readings {
    const plan_t *plan;
    usec_t from;
    figure_t *figures;
    source_t *sources;
};

static void record_reset(record_t *self)
{
    g_free(self->error);
    *self = (record_t){.logged = self->logged};
}

static void forget(readings_t *self)
{
    for (size_t i = 0; i < self->plan->monitor_count; i++) {
        track_destroy(&self->figures[i].track);
        record_reset(&self->figures[i].record);
    }
    for (size_t i = 0; i < self->plan->endpoint_count; i++)
        record_reset(&self->sources[i].record);
}

void readings_measure_from(readings_t *self, usec_t from)
{
    size_t count = self->plan->monitor_count;
    forget(self);
    self->from = from;
    for (size_t i = 0; i < count; i++)
        self->figures[i].track = track_new(MIN(SERIES_POINTS, TOTAL_POINTS / count));
}

readings_t *readings_new(const plan_t *plan)
{
    readings_t *self = g_new(readings_t, 1);
    *self = (readings_t){.plan = plan,
                         .figures = g_new0(figure_t, plan->monitor_count),
                         .sources = g_new0(source_t, plan->endpoint_count)};
    readings_measure_from(self, 0);
    return self;
}

void readings_destroy(readings_t **self)
{
    if (!*self)
        return;
    forget(*self);
    g_free((*self)->figures);
    g_free((*self)->sources);
    g_clear_pointer(self, g_free);
}

static void record_add(record_t *self, const char *source, const char *error, bool measured)
{
    if (error && !self->logged)
        log_warning("monitor %s: %s", source, error);
    self->logged |= error != NULL;
    self->tries += measured;
    if (error && measured) {
        self->failures++;
        g_free(self->error);
        self->error = text_printable(view_of(error));
    }
}

/* A reading counts once for each second that it covers, since scrapes are slowest under load. */
static level_t level_of(double value, usec_t span)
{
    uint64_t seconds = (uint64_t)MAX((span + SECOND / 2) / SECOND, 1);
    return isnan(value) ? (level_t){0}
                        : (level_t){seconds, value, value, value, value * (double)seconds};
}

void readings_add(readings_t *self, const scrape_t *scrape, readings_kept_fn *kept, void *context)
{
    const monitor_endpoint_t *endpoint = &self->plan->endpoints[scrape->endpoint];
    source_t *source = &self->sources[scrape->endpoint];
    bool measured = MAX(scrape->until, 0) >= self->from, wants_recognised = false;
    bool has_recognised = false;
    usec_t from = MAX(scrape->from, self->from);
    for (size_t i = 0; i < endpoint->monitor_count; i++) {
        const monitor_t *monitor = &self->plan->monitors[endpoint->first_monitor + i];
        const scrape_reading_t *reading = &scrape->readings[i];
        figure_t *figure = &self->figures[endpoint->first_monitor + i];
        figure->offered |= reading->offered;
        wants_recognised |= monitor->kind != MONITOR_NAMED;
        has_recognised |= monitor->kind != MONITOR_NAMED && reading->offered;
        if (!scrape->error && monitor->kind == MONITOR_NAMED) {
            g_autofree char *problem =
                reading->problem ? g_strconcat(monitor->metric, " ", reading->problem, NULL) : NULL;
            record_add(&figure->record, endpoint->source, problem, measured);
        }
        bool reaches_back =
            monitor->rate && !scrape->error && self->from > 0 && scrape->rates_from < self->from;
        if (scrape->until <= from || reaches_back)
            continue;
        level_t level = level_of(reading->value, scrape->until - from);
        track_add(figure->track, from, scrape->until, &level);
        if (level.count > 0)
            kept(context, monitor, &level, scrape->until);
    }
    bool has_lost = !scrape->error && source->recognised && !has_recognised;
    source->recognised |= has_recognised;
    if (scrape->until > scrape->from)
        source->covered_until = scrape->until;
    if (!scrape->error && wants_recognised && !source->recognised && !source->heard)
        log_warning("monitor %s: " UNRECOGNISED, endpoint->source);
    record_add(&source->record, endpoint->source,
               has_lost ? "the metrics that it had are gone" : scrape->error, measured);
    source->heard |= !scrape->error;
    if (has_recognised)
        source->of_process = scrape->of_process;
}

/* An endpoint that gave nothing is listed by its CPU, so that its error has a place. */
static bool stands_for_endpoint(const readings_t *self, const monitor_t *monitor)
{
    return monitor->kind == MONITOR_CPU && !self->sources[monitor->endpoint].recognised;
}

static bool is_listed(const readings_t *self, size_t index)
{
    const monitor_t *monitor = &self->plan->monitors[index];
    return self->figures[index].offered || monitor->kind == MONITOR_NAMED ||
           stands_for_endpoint(self, monitor);
}

static json_t *reading_json(const readings_t *self, size_t index, usec_t from, usec_t until)
{
    const monitor_t *monitor = &self->plan->monitors[index];
    const source_t *source = &self->sources[monitor->endpoint];
    level_t level = track_between(self->figures[index].track, from, until);
    bool has_subject = monitor->kind != MONITOR_NAMED && source->recognised;
    const char *subject = source->of_process ? "process" : "machine";
    json_t *json = json_pack("{ssssssss?}", "name", monitor->name, "source",
                             self->plan->endpoints[monitor->endpoint].source, "unit",
                             monitor_unit_names[monitor->unit], "of", has_subject ? subject : NULL);
    value_set_number(json, "mean", level.count > 0 ? level_mean(&level) : NAN);
    value_set_number(json, "max", level.count > 0 ? level.max : NAN);
    return json;
}

json_t *readings_between(const readings_t *self, usec_t from, usec_t until)
{
    json_t *list = json_array();
    for (size_t i = 0; i < self->plan->monitor_count; i++)
        if (is_listed(self, i))
            json_array_append_new(list, reading_json(self, i, from, until));
    return list;
}

static const char *error_of(const readings_t *self, size_t index)
{
    const monitor_t *monitor = &self->plan->monitors[index];
    const source_t *source = &self->sources[monitor->endpoint];
    if (source->heard && stands_for_endpoint(self, monitor))
        return UNRECOGNISED;
    const char *own = self->figures[index].record.error;
    return own ? own : source->record.error;
}

json_t *readings_json(const readings_t *self, bool brief)
{
    json_t *list = json_array();
    for (size_t i = 0; i < self->plan->monitor_count; i++) {
        if (!is_listed(self, i))
            continue;
        json_t *json = reading_json(self, i, 0, NEVER);
        value_set(json, "error", value_text_or_null(error_of(self, i)));
        value_set(json, "series", track_json(self->figures[i].track, brief));
        json_array_append_new(list, json);
    }
    return list;
}

static void warn_of_failures(const record_t *record, const char *source, json_t *warnings)
{
    if (record->failures == 0)
        return;
    json_array_append_new(
        warnings, record->failures == record->tries
                      ? json_sprintf("monitor %s gave no reading: %s", source, record->error)
                      : json_sprintf("monitor %s has gaps, since %s of %s scrapes failed: %s",
                                     source, units_count(record->failures).text,
                                     units_count(record->tries).text, record->error));
}

/* A scrape that is under way at the end is abandoned, so it is no failure. */
static void warn_of_silence(const readings_t *self, size_t index, usec_t ended_at, json_t *warnings)
{
    const source_t *source = &self->sources[index];
    const char *name = self->plan->endpoints[index].source;
    bool has_nothing = source->covered_until <= self->from;
    if (ended_at == NEVER ||
        (source->record.failures > 0 && source->record.failures == source->record.tries))
        return;
    if (has_nothing)
        json_array_append_new(warnings,
                              json_sprintf("monitor %s gave no reading: %s", name,
                                           source->heard && ended_at - self->from < USUAL_PAUSE
                                               ? "the run was too short"
                                               : "it did not answer before the run ended"));
    else if (ended_at - source->covered_until > USUAL_PAUSE)
        json_array_append_new(
            warnings,
            json_sprintf(
                "monitor %s did not answer in the run's last %s", name,
                units_duration((ended_at - source->covered_until) / SECOND * SECOND).text));
}

static void warn_of_endpoint(const readings_t *self, size_t index, usec_t ended_at,
                             json_t *warnings)
{
    const monitor_endpoint_t *endpoint = &self->plan->endpoints[index];
    const source_t *source = &self->sources[index];
    warn_of_failures(&source->record, endpoint->source, warnings);
    warn_of_silence(self, index, ended_at, warnings);
    for (size_t i = endpoint->first_monitor; i < endpoint->first_monitor + endpoint->monitor_count;
         i++) {
        const monitor_t *monitor = &self->plan->monitors[i];
        g_autofree char *name = g_strconcat(monitor->name, "@", endpoint->source, NULL);
        warn_of_failures(&self->figures[i].record, name, warnings);
        if (source->heard && stands_for_endpoint(self, monitor))
            json_array_append_new(warnings,
                                  json_sprintf("monitor %s: " UNRECOGNISED, endpoint->source));
    }
}

void readings_warn(const readings_t *self, usec_t ended_at, json_t *warnings)
{
    for (size_t i = 0; i < self->plan->endpoint_count; i++)
        warn_of_endpoint(self, i, ended_at, warnings);
}
