/* Makes the summary of a run's results. */
#include "master/results/results_internal.h"

#include "common/base/text.h"
#include "master/results/run_info.h"
#include "master/summary/dump.h"
#include "master/summary/format.h"
#include "master/summary/read.h"
#include "master/summary/values.h"

enum { MAX_EVENTS = 1000 };

static json_t *event_json(usec_t at, const char *kind, const char *worker, const char *message)
{
    return json_pack("{sfsososo}", "time_s", clock_seconds(at), "kind", json_string(kind), "worker",
                     value_text_or_null(worker), "message", value_text_or_null(message));
}

void results_add_event(results_t *self, usec_t at, const char *kind, const char *worker,
                       const char *message)
{
    self->last_event_at = at;
    if (json_array_size(self->events) < MAX_EVENTS)
        json_array_append_new(self->events, event_json(at, kind, worker, message));
    else
        self->unlisted_events++;
}

static int64_t peak_users(const results_t *self)
{
    int64_t users = 0;
    for (size_t i = 0; i < self->config.plan->class_count; i++)
        users += self->peak[i];
    return users;
}

static json_t *users_json(const results_t *self)
{
    const plan_t *plan = self->config.plan;
    json_t *classes = json_object();
    for (size_t i = 0; i < plan->class_count; i++) {
        g_autofree char *name = text_printable(view_of(plan->classes[i].name));
        value_set(classes, name, json_integer(self->peak[i]));
    }
    return json_pack("{sIsIso}", "peak", (json_int_t)peak_users(self), "planned",
                     (json_int_t)self->measurement.planned_users, "classes", classes);
}

static json_t *thresholds_json(const results_t *self, usec_t duration)
{
    json_t *thresholds = json_array();
    for (threshold_check_t **check = self->measurement.checks; *check; check++)
        json_array_append_new(thresholds, threshold_check_json(*check, duration));
    return thresholds;
}

static json_t *events_json(const results_t *self)
{
    json_t *events = json_deep_copy(self->events);
    if (self->unlisted_events > 0) {
        g_autofree char *message =
            g_strdup_printf("%s more, not listed", units_count(self->unlisted_events).text);
        json_array_append_new(events, event_json(self->last_event_at, "other", NULL, message));
    }
    return events;
}

/* A few that hang are a small share of a run, however long they keep their users from sending. */
static json_t *describe_hangs(const json_t *summary, int64_t count)
{
    const json_t *row, *worst = NULL;
    for (EACH_IN(row, summary, "requests"))
        if (summary_count(row, "hung") > summary_count(worst, "hung"))
            worst = row;
    g_autofree char *name = summary_row_name(worst);
    return json_sprintf("%s request%s hung (%s%s); thresholds count each as one failure that took "
                        "as long as it had waited",
                        units_count(count).text, text_plural(count),
                        summary_count(worst, "hung") < count ? "most often " : "", name);
}

static json_t *warnings_json(const results_t *self, const json_t *summary)
{
    json_t *warnings = json_array();
    worker_stats_warn(self->worker_stats, warnings);
    readings_warn(self->readings, self->ended_at, warnings);
    int64_t dropped = summary_count(json_object_get(summary, "iterations"), "dropped");
    if (dropped > 0 && !summary_has(summary, "capacity"))
        json_array_append_new(
            warnings, json_sprintf("%s arrival%s found no free user, so the target got less "
                                   "load than planned; raise max_users (or -u)",
                                   units_count(dropped).text, text_plural(dropped)));
    int64_t hung = summary_count(json_object_get(summary, "total"), "hung");
    if (hung > 0 && self->config.plan->threshold_count > 0)
        json_array_append_new(warnings, describe_hangs(summary, hung));
    if (tables_overflowed(self->measurement.tables))
        json_array_append_new(warnings,
                              json_sprintf("request names past the first %s share the row \"%s\"; "
                                           "give such requests a name, or raise --max-names",
                                           units_count(self->config.settings->max_names).text,
                                           NAME_TABLE_OTHER));
    return warnings;
}

static bool lost_a_whole_group(const results_t *self)
{
    for (size_t i = 0; self->config.shortfalls && i < self->config.plan->group_count; i++) {
        const shortfall_t *group = &self->config.shortfalls[i];
        if (self->config.plan->groups[i].phase == PHASE_MAIN && group->share > 0 &&
            group->lost >= group->users)
            return true;
    }
    return false;
}

static void describe_ending(const results_t *self, json_t *summary)
{
    const char *empty_file = verdict_empty_file(self->verdict);
    ending_t ending = {{ENDED_PLANNED, "the last user had ended", 0},
                       self->ended_at,
                       self->out_of_users && results_has_planned_end(self)};
    if (self->stop.stop.reason)
        ending = self->stop;
    else if (self->out_of_users && empty_file)
        ending.stop = (stop_t){ENDED_OUT_OF_DATA, empty_file, 0};
    else if (self->out_of_users && lost_a_whole_group(self))
        ending.stop = (stop_t){ENDED_ERROR, "failures left no user running", 0};
    ending_describe(&ending, summary);
}

static void decide(const results_t *self, json_t *summary)
{
    json_auto_t *invalid_reasons = json_deep_copy(self->invalid_reasons);
    if (self->unlisted_reasons > 0)
        json_array_append_new(
            invalid_reasons,
            json_sprintf("%s more such reasons", units_count(self->unlisted_reasons).text));
    errors_list_invalid_reasons(self->errors, invalid_reasons);
    if (tables_have_excess(self->measurement.tables))
        json_array_append_new(
            invalid_reasons,
            json_sprintf(
                "thresholds cover more than %s request names, so they missed those in the "
                "row \"%s\"; give such requests a name, or raise --max-names",
                units_count(MAX(self->config.settings->max_names, NAME_TABLE_MAX_SPARED)).text,
                NAME_TABLE_EXCESS));
    verdict_facts_t facts = {invalid_reasons, self->config.shortfalls,
                             results_has_planned_end(self)};
    verdict_decide(self->verdict, &facts, summary);
}

static usec_t elapsed_at(const results_t *self, usec_t now)
{
    return MAX(self->ended_at != NEVER ? self->ended_at : now, 0);
}

static summary_range_t range_at(const results_t *self, usec_t now, bool brief)
{
    usec_t from = self->measurement.from, duration = MAX(elapsed_at(self, now) - from, 0);
    return (summary_range_t){
        .from = from,
        .duration = duration,
        .settled_seconds = self->settled_seconds,
        .brief = brief,
        .complete = self->ended_at != NEVER,
        .details = brief ? NULL : details_new(self->measurement.store, from, from + duration)};
}

json_t *results_outline(const results_t *self, usec_t now)
{
    json_t *summary = results_summary(self, now, true);
    summary_range_t range = range_at(self, now, true);
    range.brief = false;
    value_set(summary, "gauges", tables_gauges_json(self->measurement.tables, &range));
    value_set(summary, "monitors", readings_json(self->readings, false));
    value_set(summary, "series", timeline_json(self->measurement.series, false));
    return summary;
}

json_t *results_request(const results_t *self, const char *method, const char *name, usec_t now)
{
    summary_range_t range = range_at(self, now, false);
    json_t *row = tables_request_json(self->measurement.tables, method, name, &range);
    details_write(&range.details, NULL, value_buckets);
    return row ? json_pack("{soso}", "row", row, "examples",
                           examples_of_request(self->measurement.examples, method, name))
               : NULL;
}

/* The rows of its summary lack their histograms, series and blocks. */
struct results_draft {
    json_t *summary;
    details_t *details;
};

static results_draft_t *draft_summary(const results_t *self, usec_t now, bool brief)
{
    const measurement_t *measurement = &self->measurement;
    bool complete = self->ended_at != NEVER;
    usec_t elapsed = elapsed_at(self, now);
    summary_range_t range = range_at(self, now, brief);
    /* The ending and the verdict are decided last, but are listed first. */
    json_t *summary =
        json_pack("{sisbsnsnsnsnsnsn}", "format", SUMMARY_FORMAT, "complete", complete,
                  "ended_early", "ended", "signal", "verdict", "reasons", "warnings");
    value_set_number(summary, "duration_s", clock_seconds(range.duration));
    value_set_number(summary, "elapsed_s", clock_seconds(elapsed));
    value_set(summary, "measured_from_s", value_seconds_or_null(measurement->from));
    run_info_describe(&self->config, self->planned_duration, summary);
    value_set_number(
        summary, "shortfall",
        shortfall_of(self->config.plan, self->config.shortfalls, &(filter_t){0}).share);
    value_set(summary, "thresholds", thresholds_json(self, range.duration));
    value_set(summary, "capacity", json_null());
    value_set(summary, "stages", json_array());
    for (guint i = 0; i < self->observers->len; i++) {
        const results_observer_t *observer = results_observer_at(self, i);
        observer->describe(observer->context, summary);
    }
    value_set(summary, "users", users_json(self));
    tables_describe(measurement->tables, summary, &range);
    value_set(summary, "errors", errors_json(self->errors));
    value_set(summary, "script_errors", errors_of_scripts_json(self->errors));
    value_set(summary, "workers", worker_stats_json(self->worker_stats, brief));
    value_set(summary, "hosts", results_hosts(self));
    value_set(summary, "monitors", readings_json(self->readings, brief));
    value_set(summary, "events", events_json(self));
    if (!brief)
        value_set(summary, "examples", examples_json(measurement->examples));
    value_set(summary, "series",
              timeline_json(brief ? measurement->recent : measurement->series, brief));
    value_set(summary, "warnings", warnings_json(self, summary));
    if (complete)
        describe_ending(self, summary);
    decide(self, summary);
    value_set(summary, "diagnosis", diagnosis_make(summary, measurement->evidence));
    return g_memdup2(&(results_draft_t){summary, range.details}, sizeof(results_draft_t));
}

results_draft_t *results_draft(const results_t *self, usec_t now)
{
    return draft_summary(self, now, false);
}

static json_t *finish(results_draft_t *draft, value_buckets_fn *buckets)
{
    json_t *summary = draft->summary;
    details_write(&draft->details, json_object_get(summary, "series"), buckets);
    g_free(draft);
    return summary;
}

json_t *results_draft_finish(results_draft_t **draft)
{
    return finish(g_steal_pointer(draft), dump_buckets);
}

json_t *results_summary(const results_t *self, usec_t now, bool brief)
{
    return finish(draft_summary(self, now, brief), value_buckets);
}
