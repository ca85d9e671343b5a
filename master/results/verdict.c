#include "master/results/verdict.h"

#include "common/base/text.h"
#include "master/summary/format.h"
#include "master/summary/read.h"

static void list_missed_thresholds(const json_t *summary, json_t *reasons)
{
    const json_t *threshold;
    for (EACH_IN(threshold, summary, "thresholds")) {
        if (summary_flag(threshold, "passed"))
            continue;
        g_autoptr(GString) reason = g_string_new(NULL);
        g_string_printf(reason, "threshold \"%s\" ", summary_text(threshold, "label"));
        if (summary_has(threshold, "value"))
            g_string_append_printf(reason, "was missed with %s",
                                   summary_text(threshold, "value_text"));
        else
            g_string_append(reason, "has no data");
        if (summary_has(threshold, "worst_window_s"))
            g_string_append_printf(
                reason, " in the window from %s",
                units_duration((usec_t)summary_number(threshold, "worst_window_s") * SECOND).text);
        if (summary_flag(threshold, "aborted"))
            g_string_append(reason, ", which ended the run");
        json_array_append_new(reasons, json_string(reason->str));
    }
}

static int64_t sum_of(const json_t *summary, const char *list, const char *key)
{
    uint64_t sum = 0;
    const json_t *item;
    for (EACH_IN(item, summary, list))
        sum += (uint64_t)summary_count(item, key);
    return (int64_t)MIN(sum, INT64_MAX);
}

static void add_if_any(json_t *reasons, int64_t count, const char *one, const char *several)
{
    if (count > 0)
        json_array_append_new(
            reasons, json_sprintf("%s %s", units_count(count).text, count == 1 ? one : several));
}

static void list_failures(const json_t *summary, json_t *reasons)
{
    const json_t *total = json_object_get(summary, "total");
    int64_t count = summary_count(total, "count"), failures = summary_count(total, "failures");
    if (failures > 0)
        json_array_append_new(
            reasons, json_sprintf("%s of %s request%s failed (%s)", units_count(failures).text,
                                  units_count(count).text, text_plural(count),
                                  format_share(summary_failure_rate(total)).text));
    add_if_any(reasons, sum_of(summary, "errors", "count") - failures,
               "failure outside a measured request", "failures outside measured requests");
    add_if_any(reasons, sum_of(summary, "steps", "failed"), "step failed", "steps failed");
    add_if_any(reasons, summary_count(total, "interrupted"), "request was cut off unanswered",
               "requests were cut off unanswered");
    add_if_any(reasons, summary_count(json_object_get(summary, "iterations"), "dropped"),
               "arrival was dropped", "arrivals were dropped");
}

static void list_silence(const json_t *summary, json_t *reasons)
{
    const json_t *total = json_object_get(summary, "total");
    if (summary_count(total, "count") > 0 || summary_count(total, "interrupted") > 0)
        return;
    const char *reason = "no request was made";
    if (!summary_flag(summary, "complete"))
        reason = "no request has been measured yet";
    else if (!summary_has(summary, "measured_from_s") ||
             summary_number(summary, "measured_from_s") > 0)
        reason = "no request was made after the warm-up or reset";
    json_array_append_new(reasons, json_string(reason));
}

void verdict_decide(json_t *summary, const json_t *invalid_reasons)
{
    json_t *reasons = json_deep_copy(invalid_reasons);
    list_silence(summary, reasons);
    bool invalid = json_array_size(reasons) > 0;
    if (summary_length(summary, "thresholds") > 0)
        list_missed_thresholds(summary, reasons);
    else
        list_failures(summary, reasons);
    const char *verdict = json_array_size(reasons) > 0 ? "fail" : "pass";
    json_object_set_new(summary, "verdict", json_string(invalid ? "invalid" : verdict));
    json_object_set_new(summary, "reasons", reasons);
}
