#include "master/results/threshold_check.h"

#include "common/stats/label.h"
#include "master/summary/format.h"
#include "master/summary/read.h"
#include "master/summary/values.h"

/* A mean, percentile or share over less than this says too little to end a run on. */
#define ABORT_LEAST_TIME (3 * SECOND)
enum { ABORT_LEAST_SAMPLES = 10 };

typedef struct {
    bool known;
    double value;
    int64_t window_start; /* in seconds; -1 for the whole run */
} reading_t;

struct threshold_check {
    const threshold_t *threshold;
    const plan_t *plan;
    char *request, *metric; /* as labels */
    delta_section_t source; /* of a metric */
    usec_t from;
    totals_t whole, scratch;

    timeline_t *seconds; /* NULL without a window */
    int64_t first_second, last_second;
    reading_t worst;
    reading_t provisional; /* the latest, until it is known that its windows were whole */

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

static void start_totals(threshold_check_t *self)
{
    const threshold_t *threshold = self->threshold;
    bool narrowed = threshold->request || threshold->group || threshold->metric;
    totals_reset(&self->whole);
    timeline_destroy(&self->seconds);
    if (threshold->window > 0)
        self->seconds = timeline_new((size_t)window_seconds(self) + 1, TIMELINE_FORGETS);
    self->first_second =
        (narrowed && needs_load(threshold) ? NEVER : self->from + SECOND - 1) / SECOND;
    self->worst = self->provisional = (reading_t){0};
}

threshold_check_t *threshold_check_new(const threshold_t *threshold, const plan_t *plan,
                                       usec_t from)
{
    threshold_check_t *self = g_new(threshold_check_t, 1);
    *self = (threshold_check_t){
        .threshold = threshold,
        .plan = plan,
        .request = threshold->request ? label_new(view_of(threshold->request)) : NULL,
        .metric = threshold->metric ? label_new(view_of(threshold->metric)) : NULL,
        .source = DELTA_SECTIONS,
        .from = from,
    };
    start_totals(self);
    return self;
}

void threshold_check_destroy(threshold_check_t **self_pointer)
{
    threshold_check_t *self = g_steal_pointer(self_pointer);
    if (!self)
        return;
    totals_clear(&self->whole);
    totals_clear(&self->scratch);
    timeline_destroy(&self->seconds);
    g_free(self->request);
    g_free(self->metric);
    g_free(self->abort_reason);
    g_free(self);
}

static bool covers_group(const threshold_check_t *self, uint64_t group)
{
    const char *name = self->threshold->group;
    return !name || g_str_equal(name, self->plan->groups[group].name);
}

/* By its name alone, or as "METHOD name". */
static bool covers_name(const threshold_check_t *self, const delta_request_t *request)
{
    if (!self->request)
        return true;
    view_t wanted = view_of(self->request);
    size_t skip = request->method.length + 1;
    return view_equal(wanted, request->name) ||
           (wanted.length >= skip && wanted.data[skip - 1] == ' ' &&
            view_equal((view_t){wanted.data, skip - 1}, request->method) &&
            view_equal((view_t){wanted.data + skip, wanted.length - skip}, request->name));
}

/* Here `scheduled` is the latency that is judged, which in a closed group is the service time. */
static void gather_requests(threshold_check_t *self, const delta_t *delta)
{
    for (size_t i = 0; i < delta_count(delta, DELTA_REQUESTS); i++) {
        const delta_request_t *request = delta_at(delta, DELTA_REQUESTS, i);
        if (!covers_group(self, request->group) || !covers_name(self, request))
            continue;
        totals_add_request(&self->scratch, request);
        if (threshold_is_latency(self->threshold) && !self->plan->groups[request->group].open) {
            histogram_add(&self->scratch.scheduled, &request->ok);
            histogram_add(&self->scratch.scheduled, &request->failed);
        }
    }
}

static void gather_arrivals(threshold_check_t *self, const delta_t *delta)
{
    for (size_t i = 0; i < delta_count(delta, DELTA_GROUPS); i++) {
        const delta_group_t *group = delta_at(delta, DELTA_GROUPS, i);
        if (covers_group(self, group->group) && self->plan->groups[group->group].open)
            totals_add_group(&self->scratch, group);
    }
}

/* Of metrics that share a name, a transaction comes before a timer, and that before a counter. */
static void gather_metric(threshold_check_t *self, const delta_t *delta)
{
    for (delta_section_t section = DELTA_TRANSACTIONS; section <= DELTA_COUNTERS; section++) {
        for (size_t i = 0; section <= self->source && i < delta_count(delta, section); i++) {
            const delta_metric_t *metric = delta_at(delta, section, i);
            if (!view_equal(metric->name, view_of(self->metric)))
                continue;
            if (section < self->source && self->source != DELTA_SECTIONS)
                start_totals(self);
            self->source = section;
            totals_add_metric(&self->scratch, metric);
        }
    }
}

void threshold_check_add(threshold_check_t *self, const delta_t *delta, int64_t second)
{
    if (self->metric)
        gather_metric(self, delta);
    else if (self->threshold->measure == MEASURE_DROPPED)
        gather_arrivals(self, delta);
    else
        gather_requests(self, delta);
    if (self->scratch.counts.records == 0)
        return;
    self->first_second = MIN(self->first_second, second + 1);
    totals_merge(&self->whole, &self->scratch);
    if (self->seconds)
        timeline_add(self->seconds, second, &self->scratch);
    totals_reset(&self->scratch);
}

static double latency_of(const threshold_t *threshold, const totals_t *totals)
{
    const histogram_t *judged = totals->scheduled.count > 0 ? &totals->scheduled : &totals->latency;
    usec_t value = judged->max;
    if (threshold->measure == MEASURE_MEAN)
        return histogram_mean_ms(judged);
    if (threshold->measure == MEASURE_PERCENTILE)
        histogram_percentiles(judged, &threshold->percentile, 1, &value);
    return (double)value / MILLISECOND;
}

static reading_t measure(const threshold_check_t *self, const totals_t *totals, usec_t duration)
{
    const threshold_t *threshold = self->threshold;
    double count = (double)totals->latency.count;
    double amount = self->source == DELTA_COUNTERS ? totals->counts.amount : count;
    reading_t reading = {.known = is_sum(threshold) || count > 0, .window_start = -1};
    if (threshold->measure == MEASURE_DROPPED)
        reading.value = (double)totals->counts.dropped;
    else if (threshold->measure == MEASURE_COUNT)
        reading.value = amount;
    else if (threshold->measure == MEASURE_RPS)
        reading.value = summary_ratio(amount, clock_seconds(duration));
    else if (threshold->measure == MEASURE_FAILURE_RATE)
        reading.value = MIN(summary_ratio((double)totals->counts.failures, count), 1);
    else if (reading.known)
        reading.value = latency_of(threshold, totals);
    return reading;
}

static reading_t measure_last(const threshold_check_t *self, int64_t seconds)
{
    totals_t sum = {0};
    timeline_sum(self->seconds, (size_t)seconds, &sum);
    reading_t reading = measure(self, &sum, self->threshold->window);
    reading.window_start = self->last_second + 1 - seconds;
    reading.known = reading.known && reading.window_start >= self->first_second;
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
    return self->threshold->group && needs_load(self->threshold);
}

static bool was_active(const threshold_check_t *self)
{
    totals_t last = {0};
    timeline_sum(self->seconds, 1, &last);
    bool active = last.counts.records > 0;
    totals_clear(&last);
    return active;
}

static reading_t worst_window(const threshold_check_t *self)
{
    return awaits_activity(self) ? self->worst : worse(self, self->worst, self->provisional);
}

static void slide(threshold_check_t *self, const settled_second_t *settled, usec_t load_end)
{
    timeline_settle(self->seconds, settled);
    if (!awaits_activity(self) || was_active(self)) {
        self->worst = worse(self, self->worst, self->provisional);
        self->provisional.known = false;
    }
    if (!needs_load(self->threshold) || (settled->second + 1) * SECOND <= load_end)
        self->provisional =
            worse(self, self->provisional, measure_last(self, window_seconds(self)));
}

/* The whole run so far, if a miss there is reason enough to end it. */
static reading_t conclusive_reading(const threshold_check_t *self, usec_t duration)
{
    const threshold_t *threshold = self->threshold;
    reading_t reading = measure(self, &self->whole, duration);
    if (threshold->measure == MEASURE_RPS)
        reading.known = false;
    else if (is_sum(threshold) || threshold->measure == MEASURE_MAX)
        reading.known = reading.known && threshold_is_ceiling(threshold);
    else
        reading.known =
            duration >= ABORT_LEAST_TIME && self->whole.latency.count >= ABORT_LEAST_SAMPLES;
    return reading;
}

static bool has_data(const threshold_check_t *self)
{
    const totals_t *whole = &self->whole;
    if (self->threshold->measure == MEASURE_DROPPED || self->source == DELTA_COUNTERS)
        return whole->counts.records > 0;
    return whole->latency.count > 0;
}

static char *describe(const threshold_t *threshold, reading_t reading)
{
    if (!reading.known)
        return g_strdup("no data");
    if (threshold->measure == MEASURE_FAILURE_RATE)
        return g_strdup(format_share(reading.value).text);
    const char *unit = threshold->measure == MEASURE_RPS ? "/s" : "";
    return g_strconcat(format_brief(reading.value).text,
                       threshold_is_latency(threshold) ? " ms" : unit, NULL);
}

static void consider_abort(threshold_check_t *self)
{
    usec_t duration = (self->last_second + 1) * SECOND - self->from;
    reading_t reading = self->seconds ? worst_window(self) : conclusive_reading(self, duration);
    if (!has_data(self) || !reading.known || threshold_holds(self->threshold, reading.value))
        return;
    g_autofree char *label = threshold_label(self->threshold);
    g_autofree char *value = describe(self->threshold, reading);
    self->abort_reason = g_strdup_printf("threshold \"%s\" was missed with %s", label, value);
    self->aborted_on = reading;
    self->aborted_in = self->last_second;
}

void threshold_check_settle(threshold_check_t *self, const settled_second_t *settled,
                            usec_t load_end)
{
    self->last_second = settled->second;
    if (self->seconds)
        slide(self, settled, load_end);
    if (self->threshold->abort && !self->abort_reason)
        consider_abort(self);
}

void threshold_check_end(threshold_check_t *self, usec_t at)
{
    if ((self->last_second + 1) * SECOND <= at)
        return;
    /* The last second was cut short, and so was the window that ends with it. */
    if (self->aborted_in == self->last_second)
        g_clear_pointer(&self->abort_reason, g_free);
    if (needs_load(self->threshold))
        self->provisional.known = false;
    else if (self->seconds && !is_sum(self->threshold))
        self->provisional = measure_last(self, window_seconds(self) + 1);
}

const char *threshold_check_abort_reason(const threshold_check_t *self)
{
    return self->abort_reason;
}

static reading_t final_reading(const threshold_check_t *self, usec_t duration)
{
    reading_t reading = worst_window(self);
    if (!reading.known)
        reading = measure(self, &self->whole, duration);
    reading.known = reading.known && has_data(self);
    /* A value that recovered while the run drained does not undo the abort. */
    bool recovered = self->abort_reason && threshold_holds(self->threshold, reading.value);
    return recovered ? self->aborted_on : reading;
}

static const char *unit_of(const threshold_t *threshold)
{
    if (threshold_is_latency(threshold))
        return "ms";
    if (threshold->measure == MEASURE_FAILURE_RATE)
        return "ratio";
    return threshold->measure == MEASURE_RPS ? "per_s" : "count";
}

json_t *threshold_check_json(const threshold_check_t *self, usec_t duration)
{
    const threshold_t *threshold = self->threshold;
    reading_t reading = final_reading(self, duration);
    g_autofree char *label = threshold_label(threshold);
    g_autofree char *value = describe(threshold, reading);
    json_t *json = json_object();
    value_set(json, "expression", value_text_or_null(threshold->expression));
    value_set(json, "label", json_string(label));
    value_set(json, "request", value_text_or_null(threshold->request));
    value_set(json, "group", value_text_or_null(threshold->group));
    value_set(json, "metric", value_text_or_null(threshold->metric));
    value_set(json, "window_s", value_seconds_or_null(self->seconds ? threshold->window : NEVER));
    value_set(json, "abort", json_boolean(threshold->abort));
    value_set(json, "aborted", json_boolean(self->abort_reason));
    value_set(json, "value", reading.known ? json_real(reading.value) : json_null());
    value_set_number(json, "limit", threshold->limit);
    value_set(json, "unit", json_string(unit_of(threshold)));
    value_set(json, "value_text", json_string(value));
    value_set(json, "worst_window_s",
              value_seconds_or_null(reading.known ? reading.window_start * SECOND : NEVER));
    value_set(json, "passed",
              json_boolean(reading.known && threshold_holds(threshold, reading.value)));
    return json;
}
