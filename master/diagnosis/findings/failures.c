/* Findings about requests, streams, iterations and users that failed. */
#include "master/diagnosis/findings/findings.h"

#include <math.h>

#include "master/diagnosis/words.h"
#include "master/summary/read.h"

#define MANY_FAILURES 0.05
#define SOME_FAILURES 0.01
#define LARGE_SHORTFALL 0.05
/* Where the mean rate would have given this many failures, their absence is no chance. */
#define SURELY_EXPECTED 5.0

static bool is_of(const json_t *row, const trend_t *trend)
{
    return g_str_equal(summary_text(row, "name"), trend->key.texts[0].data) &&
           g_str_equal(summary_text(row, "method"), trend->key.texts[1].data);
}

/* The most frequent error of the name that failed most or, failing that, of the run. */
static const json_t *main_error(const subject_t *subject)
{
    const trend_t *trend = subject_most_failed(subject);
    const json_t *error;
    for (EACH_IN(error, subject->summary, "errors"))
        if (trend && trend->kind != TREND_ALL_REQUESTS && is_of(error, trend))
            return error;
    return json_array_get(json_object_get(subject->summary, "errors"), 0);
}

static bool is_timeout(const json_t *error)
{
    return g_str_equal(summary_text(error, "kind"), "timeout");
}

static double share_in(const slice_t *slice)
{
    const double *sum = slice->of;
    return summary_ratio(sum[FIGURE_FAILURES], fmax(sum[FIGURE_REQUESTS], sum[FIGURE_FAILURES]));
}

/* Empty unless there was a time without. */
static char *describe_onset(const subject_t *subject)
{
    size_t at = subject->judged.from;
    while (at < subject->judged.until && share_in(&subject->slices[at]) < SOME_FAILURES)
        at++;
    slice_t before = slices_sum(subject->slices, (interval_t){subject->judged.from, at});
    if (subject->is_live || at == subject->judged.until ||
        before.of[FIGURE_REQUESTS] * share_in(&subject->sum) < SURELY_EXPECTED)
        return g_strdup("");
    return g_strdup_printf(", beginning at %s with a load of %s",
                           format_seconds(evidence_time_s(subject->evidence, at)).text,
                           words_load(subject, subject_load_at(subject, at)).text);
}

static char *describe_failures(const subject_t *subject, const json_t *error)
{
    g_autofree char *name = summary_row_name(error);
    g_autofree char *onset = describe_onset(subject);
    bool has_streams = subject->sum.of[FIGURE_OPEN_STREAMS] > 0;
    return g_strdup_printf("%s of the %srequests%s failed%s, most often %s with \"%s\"",
                           words_share(share_in(&subject->sum)).text,
                           subject->is_live ? "latest " : "", has_streams ? " and streams" : "",
                           onset, name, summary_text(error, "message"));
}

static char *found_failed_iterations(const subject_t *subject, double least_share)
{
    double share = fmin(subject_ratio(subject, FIGURE_FAILED_ITERATIONS, FIGURE_ITERATIONS), 1);
    const json_t *cause = subject->run->own_failure;
    double own = subject->sum.of[FIGURE_FAILED_ITERATIONS] - subject->sum.of[FIGURE_FAILURES];
    if (!cause || own <= 0 || own < least_share * subject->sum.of[FIGURE_ITERATIONS])
        return NULL;
    return g_strdup_printf("%s of the %siterations failed, most often with \"%s\"",
                           words_share(share).text, subject->is_live ? "latest " : "",
                           summary_text(cause, "message"));
}

static char *found_failures(const subject_t *subject, double least_share)
{
    const json_t *error = share_in(&subject->sum) >= least_share ? main_error(subject) : NULL;
    return error && !is_timeout(error) ? describe_failures(subject, error)
                                       : found_failed_iterations(subject, least_share);
}

char *found_many_failures(const subject_t *subject)
{
    return found_failures(subject, MANY_FAILURES);
}

char *found_some_failures(const subject_t *subject)
{
    return found_failures(subject, SOME_FAILURES);
}

static bool lacks_load(const subject_t *subject)
{
    return summary_number(subject->summary, "shortfall") > LARGE_SHORTFALL;
}

/* Few time out where each holds its user up for long. */
char *found_timeouts(const subject_t *subject)
{
    double share = share_in(&subject->sum);
    bool matters = share >= SOME_FAILURES || (share > 0 && lacks_load(subject));
    const json_t *error = matters ? main_error(subject) : NULL;
    return is_timeout(error) ? describe_failures(subject, error) : NULL;
}

static bool group_has(const subject_t *subject, const json_t *row)
{
    for (guint i = 0; i < subject->group->trends->len; i++)
        if (is_of(row, subject->group->trends->pdata[i]))
            return true;
    return subject->evidence->is_stored;
}

char *found_hung(const subject_t *subject)
{
    int64_t count = summary_count(subject->row, "hung");
    if (count == 0)
        return NULL;
    const json_t *row, *worst = NULL;
    for (EACH_IN(row, subject->summary, "requests"))
        if (summary_count(row, "hung") > summary_count(worst, "hung") && group_has(subject, row))
            worst = row;
    if (!worst)
        return NULL;
    g_autofree char *name = summary_row_name(worst);
    if (summary_count(worst, "hung") >= count)
        return g_strdup_printf("%s hung: %s had no reply when cut off", name,
                               words_count((double)count, "request").text);
    return g_strdup_printf("%s hung, most often %s", words_count((double)count, "request").text,
                           name);
}

static bool had_failures(const json_t *row)
{
    return summary_count(row, "failures") > 0 || summary_count(row, "hung") > 0;
}

/* The shortfall is the run's. It is put down to the groups whose requests failed, if any did. */
char *found_lost_users(const subject_t *subject)
{
    if (!lacks_load(subject) ||
        had_failures(subject->row) != had_failures(json_object_get(subject->summary, "total")))
        return NULL;
    return g_strdup_printf(
        "Failures ended users or held them up, so %s of the planned load is missing",
        words_share(summary_number(subject->summary, "shortfall")).text);
}
