#include "master/verdict/reasons.h"

#include <math.h>

#include "common/base/text.h"
#include "master/summary/format.h"
#include "master/summary/outcome.h"
#include "master/summary/read.h"

enum { MAX_LISTED = 5 };
enum { NAME, METHOD, TEXT };

static int64_t count_of(const finding_t *finding)
{
    return (int64_t)MIN(finding->count, INT64_MAX);
}

static const char *text_of(const finding_t *finding, size_t which)
{
    return finding->key.texts[which].data;
}

uint64_t findings_total(const name_table_t *findings)
{
    uint64_t total = 0;
    for (size_t i = 0; i < name_table_count(findings); i++)
        total += ((const finding_t *)name_table_at(findings, i))->count;
    return MIN(total, INT64_MAX);
}

static int most_frequent_first(const void *first, const void *second)
{
    uint64_t a = (*(const finding_t *const *)first)->count;
    uint64_t b = (*(const finding_t *const *)second)->count;
    return a == b ? name_table_compare_texts(first, second) : (a < b) - (a > b);
}

const finding_t *findings_commonest(const name_table_t *findings)
{
    g_autoptr(GPtrArray) sorted = name_table_sorted(findings, most_frequent_first);
    return sorted->len > 0 ? sorted->pdata[0] : NULL;
}

static double ended_iterations(const json_t *summary)
{
    const json_t *iterations = json_object_get(summary, "iterations");
    return summary_number(iterations, "completed") + summary_number(iterations, "interrupted");
}

double evidence_attempts(const evidence_t *self)
{
    return ended_iterations(self->summary) + self->failed_hooks;
}

static void add(json_t *reasons, const GString *reason)
{
    json_array_append_new(reasons, json_string(reason->str));
}

/* Names the tightest threshold in whole percent that the share keeps. `scope` may be NULL. */
static void suggest(GString *reason, const char *measure, double share, const char *scope,
                    const char *name)
{
    double percent = ceil(share * 100);
    percent -= (percent - 1) / 100 >= share;
    g_string_append_printf(reason, "; the threshold \"%s <= %.0f%%", measure, fmin(percent, 100));
    if (scope)
        g_string_append_printf(reason, ", %s=%s", scope, name);
    g_string_append(reason, "\" would allow it");
}

typedef void describe_fn(const evidence_t *evidence, const finding_t *finding, GString *reason);

/* A sentence for each of the most frequent, and one with `what` for the rest. */
static void list(const evidence_t *evidence, const name_table_t *findings, describe_fn *describe,
                 const char *what, json_t *reasons)
{
    g_autoptr(GPtrArray) sorted = name_table_sorted(findings, most_frequent_first);
    g_autoptr(GString) reason = g_string_new(NULL);
    int64_t rest = (int64_t)findings_total(findings);
    for (size_t i = 0; i < MIN(sorted->len, MAX_LISTED); i++) {
        const finding_t *finding = sorted->pdata[i];
        describe(evidence, finding, g_string_truncate(reason, 0));
        add(reasons, reason);
        rest -= MIN(count_of(finding), rest);
    }
    if (rest > 0)
        json_array_append_new(reasons, json_sprintf("%s: %s more", what, units_count(rest).text));
}

void reasons_faults(const evidence_t *evidence, const name_table_t *findings G_GNUC_UNUSED,
                    json_t *reasons)
{
    json_array_extend(reasons, (json_t *)evidence->faults);
}

/* Requests that were cut off and did not hang say nothing of the target. */
static bool has_evidence(const json_t *row)
{
    return summary_count(row, "count") > 0 || summary_count(row, "hung") > 0;
}

static bool has_reset(const json_t *summary)
{
    return !summary_has(summary, "measured_from_s") ||
           summary_number(summary, "measured_from_s") > 0;
}

/* Streams that were opened in the warm-up may carry all the load that follows it. */
void reasons_nothing_sent(const evidence_t *evidence, const name_table_t *findings G_GNUC_UNUSED,
                          json_t *reasons)
{
    const json_t *summary = evidence->summary, *group;
    bool cut_off = false;
    for (EACH_IN(group, summary, "groups")) {
        if (!g_str_equal(summary_text(group, "phase"), "main"))
            continue;
        if (has_evidence(group))
            return;
        cut_off = cut_off || summary_count(group, "interrupted") > 0;
    }
    for (EACH_IN(group, summary, "streams"))
        if (has_reset(summary) &&
            (summary_count(group, "sent") > 0 || summary_count(group, "received") > 0))
            return;
    const char *reason = "no request was made";
    if (!summary_flag(summary, "complete"))
        reason = "no request of the main phase has been measured yet";
    else if (cut_off)
        reason = "every request of the main phase was cut off unanswered; lengthen the run or "
                 "--stop-timeout";
    else if (has_reset(summary))
        reason = "no request was made after the warm-up or reset";
    else if (has_evidence(json_object_get(summary, "total")))
        reason = "no request was made in the main phase";
    json_array_append_new(reasons, json_string(reason));
}

static void describe_no_row(const evidence_t *evidence G_GNUC_UNUSED, const finding_t *finding,
                            GString *reason)
{
    g_string_printf(reason,
                    "%s, so the planned load was not applied; add rows, or allow it with "
                    "when_empty = \"stop_user\" or \"stop_test\" at %s",
                    text_of(finding, TEXT), text_of(finding, NAME));
}

void reasons_no_row(const evidence_t *evidence, const name_table_t *findings, json_t *reasons)
{
    list(evidence, findings, describe_no_row, "users that found no row", reasons);
}

/* The most frequent error of a request that the filter takes, or NULL. */
static const json_t *commonest_error(const json_t *summary, const filter_t *filter)
{
    const json_t *error;
    for (EACH_IN(error, summary, "errors"))
        if (*summary_text(error, "method") &&
            filter_takes_request(filter, view_of(summary_text(error, "method")),
                                 view_of(summary_text(error, "name"))))
            return error;
    return NULL;
}

static void name_failures(const json_t *summary, const filter_t *filter, GString *reason)
{
    const json_t *error = commonest_error(summary, filter), *row, *worst = NULL;
    for (EACH_IN(row, summary, "requests"))
        if (summary_count(row, "hung") >
                summary_count(worst ? worst : error, worst ? "hung" : "count") &&
            filter_takes_request(filter, view_of(summary_text(row, "method")),
                                 view_of(summary_text(row, "name"))))
            worst = row;
    if (!worst && !error)
        return;
    g_autofree char *name = summary_row_name(worst ? worst : error);
    if (worst)
        g_string_append_printf(reason, "; most often %s hung", name);
    else
        g_string_append_printf(reason, "; most often %s failed with \"%s\"", name,
                               summary_text(error, "message"));
}

/* Errors are not kept by group, so a threshold on one names none. */
static void name_culprit(const evidence_t *evidence, const threshold_t *planned,
                         const json_t *threshold, GString *reason)
{
    const json_t *slowest = json_object_get(threshold, "slowest");
    if (!threshold_is_ceiling(planned))
        return;
    if (json_is_object(slowest))
        g_string_append_printf(reason, "; the slowest request was %s%s",
                               summary_text(slowest, "request"),
                               summary_flag(slowest, "hung") ? ", which hung" : "");
    else if (planned->measure == MEASURE_FAILURE_RATE &&
             (filter_scopes(&planned->filter) & ~SCOPE_BIT(SCOPE_REQUEST)) == 0)
        name_failures(evidence->summary, &planned->filter, reason);
}

void reasons_no_capacity(const evidence_t *evidence, const name_table_t *findings G_GNUC_UNUSED,
                         json_t *reasons)
{
    const json_t *capacity = json_object_get(evidence->summary, "capacity");
    if (summary_search_failed(capacity))
        json_array_append(reasons, json_object_get(capacity, "text"));
}

void reasons_thresholds(const evidence_t *evidence, const name_table_t *findings G_GNUC_UNUSED,
                        json_t *reasons)
{
    const json_t *threshold;
    for (EACH_IN(threshold, evidence->summary, "thresholds")) {
        if (summary_flag(threshold, "passed"))
            continue;
        g_autoptr(GString) reason = g_string_new(NULL);
        g_string_printf(reason, "threshold \"%s\" ", summary_text(threshold, "label"));
        if (!summary_has(threshold, "value")) {
            g_string_append_printf(reason, "has %s", summary_text(threshold, "value_text"));
            add(reasons, reason);
            continue;
        }
        g_string_append_printf(reason, "was missed with %s", summary_text(threshold, "value_text"));
        if (summary_has(threshold, "worst_window_s"))
            g_string_append_printf(
                reason, " in the window from %s",
                format_seconds(summary_number(threshold, "worst_window_s")).text);
        if (summary_flag(threshold, "aborted"))
            g_string_append(reason, ", which ended the run");
        name_culprit(evidence, &evidence->plan->thresholds[threshold_index], threshold, reason);
        add(reasons, reason);
    }
}

static void describe_error_stop(const evidence_t *evidence G_GNUC_UNUSED, const finding_t *finding,
                                GString *reason)
{
    g_string_printf(reason, "an error stopped the test, which no threshold allows: %s",
                    text_of(finding, TEXT));
}

void reasons_error_stop(const evidence_t *evidence, const name_table_t *findings, json_t *reasons)
{
    list(evidence, findings, describe_error_stop, "errors that stopped the test", reasons);
}

void reasons_lost_users(const evidence_t *evidence, const name_table_t *findings G_GNUC_UNUSED,
                        json_t *reasons)
{
    const shortfall_t *shortfall = &evidence->shortfall;
    g_autoptr(GString) reason = g_string_new(NULL);
    g_string_printf(reason,
                    "%s of %s user%s ran: failures ended %s, so %s of the planned load is missing",
                    units_count(shortfall->users - shortfall->lost).text,
                    units_count(shortfall->users).text, text_plural(shortfall->users),
                    units_count(shortfall->lost).text, format_share(evidence->lost_share).text);
    suggest(reason, "shortfall", summary_number(evidence->summary, "shortfall"), NULL, NULL);
    add(reasons, reason);
}

static char *request_of(const finding_t *finding)
{
    const char *method = text_of(finding, METHOD);
    return g_strconcat(method, *method ? " " : "", text_of(finding, NAME), NULL);
}

void reasons_held_users(const evidence_t *evidence, const name_table_t *findings, json_t *reasons)
{
    if (name_table_count(findings) == 0)
        return;
    g_autofree char *request = request_of(findings_commonest(findings));
    g_autoptr(GString) reason = g_string_new(NULL);
    g_string_printf(reason,
                    "%s of the planned load is missing: users were held up by waits (%s%s) that "
                    "hung, timed out or were long and ended in failure",
                    format_share(evidence->shortfall.share).text,
                    name_table_count(findings) > 1 ? "most often " : "", request);
    suggest(reason, "shortfall", summary_number(evidence->summary, "shortfall"), NULL, NULL);
    add(reasons, reason);
}

/* The summary's row for the finding's request. One that it lacks counts as the total. */
static const json_t *row_of(const json_t *summary, const finding_t *finding)
{
    const json_t *row;
    for (EACH_IN(row, summary, "requests"))
        if (*text_of(finding, METHOD) &&
            g_str_equal(summary_text(row, "name"), text_of(finding, NAME)) &&
            g_str_equal(summary_text(row, "method"), text_of(finding, METHOD)))
            return row;
    return json_object_get(summary, "total");
}

static void suggest_for_row(GString *reason, const json_t *row)
{
    double hung = summary_number(row, "hung");
    g_autofree char *name = summary_row_name(row);
    suggest(
        reason, "failure_rate",
        summary_ratio(summary_number(row, "failures") + hung, summary_number(row, "count") + hung),
        *summary_text(row, "method") ? "request" : NULL, name);
}

/* `count` is how many there were of `what`, such as "request". */
static void tell_failures(const evidence_t *evidence, const finding_t *finding, int64_t count,
                          const char *what, GString *reason)
{
    g_autofree char *request = request_of(finding);
    int64_t failed = count_of(finding);
    count = MAX(count, failed);
    g_string_printf(reason, "%s: %s of %s %s%s failed (%s)", request, units_count(failed).text,
                    units_count(count).text, what, text_plural(count),
                    format_share((double)failed / (double)count).text);
    const json_t *error =
        commonest_error(evidence->summary, &(filter_t){.names[SCOPE_REQUEST] = request});
    if (error)
        g_string_append_printf(reason, ", %swith \"%s\"",
                               summary_count(error, "count") == failed ? "" : "most often ",
                               summary_text(error, "message"));
}

static void describe_failures(const evidence_t *evidence, const finding_t *finding, GString *reason)
{
    const json_t *row = row_of(evidence->summary, finding);
    tell_failures(evidence, finding, summary_count(row, "count"), "request", reason);
    suggest_for_row(reason, row);
}

static void describe_streams(const evidence_t *evidence, const finding_t *finding, GString *reason)
{
    const json_t *row;
    for (EACH_IN(row, evidence->summary, "streams"))
        if (g_str_equal(summary_text(row, "name"), text_of(finding, NAME)) &&
            g_str_equal(summary_text(row, "protocol"), text_of(finding, METHOD)))
            break;
    int64_t failed = MAX(summary_count(row, "failed"), count_of(finding));
    int64_t count = MAX(summary_count(row, "opened"),
                        summary_count(json_object_get(row, "duration_ms"), "count"));
    g_autofree char *name = request_of(finding);
    tell_failures(evidence, finding, count, "stream", reason);
    suggest(reason, "failure_rate", (double)failed / (double)MAX(count, failed), "stream", name);
}

void reasons_streams(const evidence_t *evidence, const name_table_t *findings, json_t *reasons)
{
    list(evidence, findings, describe_streams, "failed streams of other names", reasons);
}

void reasons_failures(const evidence_t *evidence, const name_table_t *findings, json_t *reasons)
{
    list(evidence, findings, describe_failures, "failed requests of other names", reasons);
}

static void describe_hangs(const evidence_t *evidence, const finding_t *finding, GString *reason)
{
    g_autofree char *request = request_of(finding);
    g_string_printf(
        reason,
        "%s: %s request%s hung, cut off after over a second and longer than any success "
        "took (raise --stop-timeout if it is only slow)",
        request, units_count(count_of(finding)).text, text_plural(count_of(finding)));
    suggest_for_row(reason, row_of(evidence->summary, finding));
}

void reasons_hangs(const evidence_t *evidence, const name_table_t *findings, json_t *reasons)
{
    list(evidence, findings, describe_hangs, "requests of other names that hung", reasons);
}

static void describe_check(const evidence_t *evidence, const finding_t *finding, GString *reason)
{
    const char *label = text_of(finding, TEXT);
    const json_t *check;
    for (EACH_IN(check, evidence->summary, "checks"))
        if (g_str_equal(summary_text(check, "label"), label))
            break;
    g_autofree char *request = request_of(finding);
    g_string_printf(reason, "%s: the check \"%s\" failed %s time%s", request,
                    *label ? label : NAME_TABLE_OTHER, units_count(count_of(finding)).text,
                    text_plural(count_of(finding)));
    double failed = summary_number(check, "failed");
    if (check && !g_str_equal(label, NAME_TABLE_OTHER))
        suggest(reason, "failure_rate",
                summary_ratio(failed, failed + summary_number(check, "passed")), "check", label);
    else
        suggest_for_row(reason, row_of(evidence->summary, finding));
}

void reasons_checks(const evidence_t *evidence, const name_table_t *findings, json_t *reasons)
{
    list(evidence, findings, describe_check, "other failed checks", reasons);
}

static void suggest_for_iterations(const evidence_t *evidence, GString *reason)
{
    double failed = summary_number(json_object_get(evidence->summary, "iterations"), "failed");
    suggest(reason, "iteration_failure_rate",
            summary_ratio(failed + evidence->failed_hooks, evidence_attempts(evidence)), NULL,
            NULL);
}

static void describe_iterations(const evidence_t *evidence, const finding_t *finding,
                                GString *reason)
{
    int64_t ended =
        MAX((int64_t)fmin(ended_iterations(evidence->summary), 0x1p62), count_of(finding));
    g_string_printf(reason, "%s of %s iteration%s failed with no failed request: %s",
                    units_count(count_of(finding)).text, units_count(ended).text,
                    text_plural(ended), text_of(finding, *text_of(finding, TEXT) ? TEXT : NAME));
    suggest_for_iterations(evidence, reason);
}

void reasons_iterations(const evidence_t *evidence, const name_table_t *findings, json_t *reasons)
{
    list(evidence, findings, describe_iterations, "iterations that failed in other ways", reasons);
}

static void describe_hook(const evidence_t *evidence, const finding_t *finding, GString *reason)
{
    g_string_printf(reason, "%s failed %s time%s with no failed request: %s",
                    text_of(finding, NAME), units_count(count_of(finding)).text,
                    text_plural(count_of(finding)), text_of(finding, TEXT));
    suggest_for_iterations(evidence, reason);
}

void reasons_hooks(const evidence_t *evidence, const name_table_t *findings, json_t *reasons)
{
    list(evidence, findings, describe_hook, "other calls of u:fail outside iterations", reasons);
}

static void describe_dropped(const evidence_t *evidence, const finding_t *finding, GString *reason)
{
    int64_t count = count_of(finding);
    g_string_printf(reason, "%s %s dropped", units_count(count).text,
                    count == 1 ? "arrival was" : "arrivals were");
    if (evidence->plan->group_count > 1)
        g_string_append_printf(reason, " in group %s", text_of(finding, NAME));
    g_string_append_printf(
        reason,
        ", for want of a free user; the threshold \"dropped <= %" G_GINT64_FORMAT
        "\" would allow it",
        summary_count(json_object_get(evidence->summary, "iterations"), "dropped"));
}

void reasons_dropped(const evidence_t *evidence, const name_table_t *findings, json_t *reasons)
{
    list(evidence, findings, describe_dropped, "arrivals that other groups dropped", reasons);
}
