#include "master/results/threshold_check.h"

#include "common/base/units.h"
#include "master/summary/format.h"
#include "master/summary/periods.h"
#include "master/summary/read.h"
#include "master/summary/values.h"

/* A mean, percentile or share over less than this says too little to end a run on. */
#define ABORT_LEAST_TIME (3 * SECOND)
enum { ABORT_LEAST_SAMPLES = 10 };

/* One slow scrape may leave so much of a short run unread. */
#define HARMLESS_GAP (6 * SECOND)

typedef struct {
    bool known;
    double value;
    int64_t window_start; /* in seconds; -1 for the whole run */
    usec_t gap;           /* how long a monitor gave nothing, if that is why it is not known */
} reading_t;

struct threshold_check {
    const threshold_t *threshold;
    const query_t *query;
    const results_config_t *config;
    usec_t from;

    int64_t last_second;
    delta_section_t metric_kind; /* of the windows so far */
    reading_t worst;
    reading_t provisional; /* the latest, until it is known that its windows were whole */
    periods_t missed, missed_provisionally; /* the windows of those two that miss the limit */

    char *abort_reason;
    reading_t aborted_on;
    int64_t aborted_in;
};

static bool is_sum(const threshold_t *threshold)
{
    return threshold->measure == MEASURE_RPS || threshold->measure == MEASURE_COUNT ||
           threshold->measure == MEASURE_DROPPED;
}

/* Such a threshold is missed wherever there is too little load. */
static bool needs_load(const threshold_t *threshold)
{
    return is_sum(threshold) && !threshold_is_ceiling(threshold);
}

static int64_t window_seconds(const threshold_check_t *self)
{
    return self->threshold->window / SECOND;
}

size_t threshold_check_seconds_needed(const threshold_t *threshold)
{
    return threshold->window > 0 ? (size_t)(threshold->window / SECOND) + 1 : 0;
}

threshold_check_t *threshold_check_new(const threshold_t *threshold, const query_t *query,
                                       const results_config_t *config, usec_t from)
{
    threshold_check_t *self = g_new(threshold_check_t, 1);
    *self = (threshold_check_t){.threshold = threshold,
                                .query = query,
                                .config = config,
                                .from = from,
                                .metric_kind = DELTA_SECTIONS};
    return self;
}

void threshold_check_destroy(threshold_check_t **self)
{
    if (*self)
        g_free((*self)->abort_reason);
    g_clear_pointer(self, g_free);
}

static bool is_of_counter(const threshold_check_t *self)
{
    return query_metric_kind(self->query) == DELTA_COUNTERS;
}

static bool is_of_gauge(const threshold_check_t *self)
{
    return query_metric_kind(self->query) == DELTA_GAUGES;
}

static double latency_of(const threshold_t *threshold, const histogram_t *judged)
{
    usec_t value = judged->max;
    if (threshold->measure == MEASURE_MEAN)
        return histogram_mean_ms(judged);
    if (threshold->measure == MEASURE_PERCENTILE)
        histogram_percentiles(judged, &threshold->percentile, 1, &value);
    return (double)value / MILLISECOND;
}

/* What a latency or a share is taken over. */
static uint64_t samples_in(const threshold_t *threshold, const totals_t *totals)
{
    if (threshold->measure == MEASURE_ITERATION_FAILURE_RATE)
        return totals->counts.attempts;
    /* A stream may end in another window than it began in, or after a reset. */
    if (threshold->filter.names[SCOPE_STREAM])
        return MAX(MAX(totals->counts.count, totals->counts.closed), totals->counts.failures);
    uint64_t ended = totals->counts.count + totals->counts.hung;
    return threshold->measure == MEASURE_FAILURE_RATE ? MAX(ended, totals->counts.failures) : ended;
}

static double value_of(const threshold_check_t *self, const totals_t *totals, usec_t duration)
{
    const threshold_t *threshold = self->threshold;
    const totals_counts_t *counts = &totals->counts;
    double amount = is_of_counter(self) ? counts->amount : (double)counts->count;
    double samples = (double)samples_in(threshold, totals);
    switch (threshold->measure) {
    case MEASURE_DROPPED:
        return (double)counts->dropped;
    case MEASURE_COUNT:
        return amount;
    case MEASURE_RPS:
        return summary_ratio(amount, clock_seconds(duration));
    case MEASURE_FAILURE_RATE:
        return MIN((double)(counts->failures + counts->hung) / samples, 1);
    case MEASURE_ITERATION_FAILURE_RATE:
        return MIN((double)counts->failed_attempts / samples, 1);
    case MEASURE_SHORTFALL:
        return shortfall_of(self->config->plan, self->config->shortfalls, &threshold->filter).share;
    default:
        if (is_of_gauge(self))
            return threshold->measure == MEASURE_MAX ? counts->level.max
                                                     : level_mean(&counts->level);
        return latency_of(threshold, totals_judged(totals));
    }
}

static reading_t measure(const threshold_check_t *self, const totals_t *totals, usec_t duration)
{
    const threshold_t *threshold = self->threshold;
    bool known = is_sum(threshold) || threshold->measure == MEASURE_SHORTFALL ||
                 samples_in(threshold, totals) > 0;
    return (reading_t){known, known ? value_of(self, totals, duration) : 0, -1, 0};
}

/* Where the first window may begin. A least load is not asked of what has yet to start. */
static int64_t first_second(const threshold_check_t *self)
{
    if (filter_scopes(&self->threshold->filter) != 0 && needs_load(self->threshold))
        return query_first_second(self->query) + 1;
    return self->from / SECOND + (needs_load(self->threshold) && self->from % SECOND != 0);
}

static reading_t measure_last(const threshold_check_t *self, int64_t seconds)
{
    int64_t from = self->last_second + 1 - seconds;
    totals_t sum = {0};
    query_sum(self->query, from, self->last_second + 1, &sum);
    reading_t reading = measure(self, &sum, self->threshold->window);
    reading.window_start = from;
    reading.known = reading.known && from >= first_second(self);
    totals_clear(&sum);
    return reading;
}

static reading_t worse(const threshold_check_t *self, reading_t first, reading_t second)
{
    if (!first.known || !second.known)
        return first.known ? first : second;
    bool ceiling = threshold_is_ceiling(self->threshold);
    return (ceiling ? second.value > first.value : second.value < first.value) ? second : first;
}

/* A group may be over long before the run is, so its quiet windows count only if it goes on. */
static bool awaits_activity(const threshold_check_t *self)
{
    return self->threshold->filter.names[SCOPE_GROUP] && needs_load(self->threshold);
}

static bool was_active(const threshold_check_t *self)
{
    totals_t last = {0};
    query_sum(self->query, self->last_second, self->last_second + 1, &last);
    bool active = last.counts.records > 0;
    totals_clear(&last);
    return active;
}

static reading_t worst_window(const threshold_check_t *self)
{
    return awaits_activity(self) ? self->worst : worse(self, self->worst, self->provisional);
}

static void drop_provisional(threshold_check_t *self)
{
    self->provisional.known = false;
    self->missed_provisionally.count = 0;
}

static void add_provisional(threshold_check_t *self, int64_t seconds)
{
    reading_t reading = measure_last(self, seconds);
    self->provisional = worse(self, self->provisional, reading);
    if (reading.known && !threshold_holds(self->threshold, reading.value))
        periods_add(&self->missed_provisionally, reading.window_start * SECOND,
                    (self->last_second + 1) * SECOND);
}

static void slide(threshold_check_t *self, const settled_second_t *settled, usec_t load_end)
{
    if (query_metric_kind(self->query) < self->metric_kind && self->metric_kind != DELTA_SECTIONS) {
        self->worst.known = false;
        self->missed.count = 0;
        drop_provisional(self);
    }
    self->metric_kind = query_metric_kind(self->query);
    if (!awaits_activity(self) || was_active(self)) {
        self->worst = worse(self, self->worst, self->provisional);
        periods_merge(&self->missed, &self->missed_provisionally);
        drop_provisional(self);
    }
    if (!needs_load(self->threshold) || (settled->second + 1) * SECOND <= load_end)
        add_provisional(self, window_seconds(self));
}

/* The whole run so far, if a miss there is reason enough to end it. */
static reading_t conclusive_reading(const threshold_check_t *self, usec_t duration)
{
    const threshold_t *threshold = self->threshold;
    const totals_t *whole = query_whole(self->query);
    reading_t reading = measure(self, whole, duration);
    if (threshold->measure == MEASURE_RPS)
        reading.known = false;
    else if (is_sum(threshold) || threshold->measure == MEASURE_MAX)
        reading.known = reading.known && threshold_is_ceiling(threshold);
    else
        reading.known =
            duration >= ABORT_LEAST_TIME && (threshold->measure == MEASURE_SHORTFALL ||
                                             samples_in(threshold, whole) >= ABORT_LEAST_SAMPLES);
    return reading;
}

/* Only a gauge has limits without a unit, and a gauge has no others. */
static bool suits_unit(const threshold_check_t *self)
{
    const threshold_t *threshold = self->threshold;
    if (is_of_gauge(self))
        return is_sum(threshold) ||
               (threshold->has_no_unit && threshold->measure != MEASURE_PERCENTILE);
    return !threshold->has_no_unit || threshold->limit == 0;
}

static bool has_data(const threshold_check_t *self)
{
    const totals_t *whole = query_whole(self->query);
    if (self->threshold->measure == MEASURE_DROPPED)
        return whole->counts.arrival_records > 0;
    if (self->threshold->measure == MEASURE_CAPACITY || !suits_unit(self))
        return false;
    if (self->threshold->filter.names[SCOPE_STREAM] && is_sum(self->threshold))
        return whole->counts.records > 0;
    if (is_of_counter(self))
        return is_sum(self->threshold);
    return self->threshold->measure == MEASURE_SHORTFALL || samples_in(self->threshold, whole) > 0;
}

static char *describe(const threshold_check_t *self, reading_t reading)
{
    const threshold_t *threshold = self->threshold;
    if (!suits_unit(self))
        return g_strdup(
            is_of_gauge(self)
                ? "no data: a gauge has mean and max, with no unit"
                : "no data: no gauge or throng.monitor has this name, and a time needs a unit");
    if (reading.gap > 0)
        return g_strdup_printf("no data for %s, over half of the run",
                               units_duration(reading.gap).text);
    if (!reading.known)
        return g_strdup(threshold->filter.monitor ? "no data: its endpoint gave no such reading"
                                                  : "no data");
    if (threshold->filter.monitor)
        return g_strdup(
            format_reading(reading.value, monitor_unit_names[threshold->filter.monitor->unit])
                .text);
    if (threshold_is_share(threshold))
        return g_strdup(format_share(reading.value).text);
    const char *unit = threshold->measure == MEASURE_RPS ? "/s" : "";
    return g_strconcat(format_brief(reading.value).text,
                       threshold_is_latency(threshold) && !is_of_gauge(self) ? " ms" : unit, NULL);
}

threshold_reading_t threshold_check_totals(const threshold_t *threshold, const query_t *query,
                                           const totals_t *totals, usec_t duration)
{
    const threshold_check_t check = {.threshold = threshold, .query = query};
    reading_t reading = measure(&check, totals, duration);
    reading.known = reading.known && (has_data(&check) || totals->counts.waiting.count > 0);
    threshold_reading_t result = {.known = reading.known,
                                  .holds =
                                      reading.known && threshold_holds(threshold, reading.value),
                                  .value = reading.value,
                                  .samples = samples_in(threshold, totals)};
    g_autofree char *text = describe(&check, reading);
    g_strlcpy(result.text, text, sizeof result.text);
    return result;
}

static void consider_abort(threshold_check_t *self)
{
    usec_t duration = (self->last_second + 1) * SECOND - self->from;
    reading_t reading =
        window_seconds(self) > 0 ? worst_window(self) : conclusive_reading(self, duration);
    if (!has_data(self) || !reading.known || threshold_holds(self->threshold, reading.value))
        return;
    g_autofree char *label = threshold_label(self->threshold);
    g_autofree char *value = describe(self, reading);
    self->abort_reason = g_strdup_printf("threshold \"%s\" was missed with %s", label, value);
    self->aborted_on = reading;
    self->aborted_in = self->last_second;
}

void threshold_check_settle(threshold_check_t *self, const settled_second_t *settled,
                            usec_t load_end)
{
    self->last_second = settled->second;
    if (window_seconds(self) > 0)
        slide(self, settled, load_end);
    if (self->threshold->abort && !self->abort_reason)
        consider_abort(self);
}

static void measure_last_again(threshold_check_t *self, int64_t seconds)
{
    drop_provisional(self);
    add_provisional(self, seconds);
}

void threshold_check_end(threshold_check_t *self, usec_t at)
{
    /* The requests that hung may have been counted since the last window was. */
    if (window_seconds(self) > 0 && !is_sum(self->threshold))
        measure_last_again(self, window_seconds(self));
    if ((self->last_second + 1) * SECOND <= at)
        return;
    /* The last second was cut short, and so was the window that ends with it. */
    if (self->aborted_in == self->last_second)
        g_clear_pointer(&self->abort_reason, g_free);
    if (needs_load(self->threshold))
        drop_provisional(self);
    else if (window_seconds(self) > 0 && !is_sum(self->threshold))
        measure_last_again(self, window_seconds(self) + 1);
}

const char *threshold_check_abort_reason(const threshold_check_t *self)
{
    return self->abort_reason;
}

/* An overloaded machine stops answering scrapes, so its first readings alone must not pass it. */
static reading_t unless_mostly_unread(const threshold_check_t *self, reading_t reading,
                                      usec_t duration)
{
    if (!self->threshold->filter.monitor || !reading.known ||
        !threshold_holds(self->threshold, reading.value))
        return reading;
    usec_t gap =
        (duration / SECOND - (usec_t)query_whole(self->query)->counts.level.count) * SECOND;
    return gap > MAX(duration / 2, HARMLESS_GAP) ? (reading_t){.gap = gap} : reading;
}

static reading_t final_reading(const threshold_check_t *self, usec_t duration)
{
    reading_t reading = worst_window(self);
    if (!reading.known)
        reading = measure(self, query_whole(self->query), duration);
    reading.known = reading.known && has_data(self);
    /* A value that recovered while the run drained does not undo the abort. */
    bool recovered = self->abort_reason && threshold_holds(self->threshold, reading.value);
    return recovered ? self->aborted_on : unless_mostly_unread(self, reading, duration);
}

static const char *unit_of(const threshold_check_t *self)
{
    const threshold_t *threshold = self->threshold;
    if (threshold->filter.monitor)
        return monitor_unit_names[threshold->filter.monitor->unit];
    if (threshold_is_latency(threshold))
        return is_of_gauge(self) ? "level" : "ms";
    if (threshold_is_share(threshold))
        return "ratio";
    return threshold->measure == MEASURE_RPS ? "per_s" : "count";
}

static void set_slowest(const threshold_check_t *self, json_t *json)
{
    bool hung;
    const char *slowest = query_slowest(self->query, &hung);
    bool applies = slowest && threshold_is_latency(self->threshold);
    value_set(json, "slowest",
              applies ? json_pack("{sssb}", "request", slowest, "hung", hung) : json_null());
}

static json_t *missed_json(const threshold_check_t *self, reading_t reading, usec_t duration)
{
    periods_t missed = {0};
    if (window_seconds(self) > 0 && reading.known &&
        !threshold_holds(self->threshold, reading.value)) {
        missed = self->missed;
        if (!awaits_activity(self))
            periods_merge(&missed, &self->missed_provisionally);
        /* A run shorter than the window is one window. */
        if (missed.count == 0)
            periods_add(&missed, self->from, self->from + duration);
    }
    return periods_json(&missed, self->from, self->from + duration);
}

json_t *threshold_check_json(const threshold_check_t *self, usec_t duration)
{
    const threshold_t *threshold = self->threshold;
    reading_t reading = final_reading(self, duration);
    g_autofree char *label = threshold_label(threshold);
    g_autofree char *value = describe(self, reading);
    json_t *json = json_object();
    value_set(json, "expression", value_text_or_null(threshold->expression));
    value_set(json, "label", json_string(label));
    for (scope_t scope = 0; scope < SCOPES; scope++)
        value_set(json, filter_scope_name(scope),
                  value_text_or_null(threshold->filter.names[scope]));
    value_set(json, "window_s",
              value_seconds_or_null(threshold->window > 0 ? threshold->window : NEVER));
    value_set(json, "abort", json_boolean(threshold->abort));
    value_set(json, "aborted", json_boolean(self->abort_reason));
    value_set(json, "value", reading.known ? json_real(reading.value) : json_null());
    value_set_number(json, "limit", threshold->limit);
    value_set(json, "unit", json_string(unit_of(self)));
    value_set(json, "value_text", json_string(value));
    value_set(json, "worst_window_s",
              value_seconds_or_null(reading.known ? reading.window_start * SECOND : NEVER));
    value_set(json, "missed", missed_json(self, reading, duration));
    set_slowest(self, json);
    value_set(json, "passed",
              json_boolean(reading.known && threshold_holds(threshold, reading.value)));
    return json;
}
