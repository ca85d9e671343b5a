/* Findings for a group in which nothing went wrong: what set its pace, if that can be told. */
#include "master/diagnosis/findings/findings.h"

#include <math.h>

#include "master/diagnosis/words.h"
#include "master/summary/read.h"

#define MOSTLY_WAITING 0.75
#define LITTLE_WAITING 0.25
/* Replies that take no longer than this many times the quickest have not queued for long. */
#define UNQUEUED_RATIO 2.0

enum { LEAST_SECONDS = 3, LEAST_REPLIES = 10 };

/* A full memory or a busy SSD may have room left, so those only explain other findings. */
char *found_busy_cpu(const subject_t *subject)
{
    return subject->run->has_full_cpu && subject->sum.of[FIGURE_USER_SECONDS] > 0
               ? g_strdup("The target had little room left")
               : NULL;
}

char *found_summary_lacking(const subject_t *subject)
{
    const json_t *users = json_object_get(subject->summary, "users");
    const char *lack = NULL;
    if (subject->evidence->group_count > 1)
        lack = "has no series for each group";
    else if (summary_count(subject->row, "interrupted") > 0)
        lack = "does not say how long the requests that were cut off had waited";
    else if (summary_count(subject->row, "connections") < summary_count(users, "peak"))
        lack = "does not say how long requests waited for a shared connection";
    return lack && subject->evidence->is_stored
               ? g_strconcat("This summary is from an older Throng, and ", lack, NULL)
               : NULL;
}

char *found_too_little(const subject_t *subject)
{
    slice_t whole = slices_sum(subject->slices, (interval_t){0, subject->slice_count});
    double replies = whole.of[FIGURE_REQUESTS] + whole.of[FIGURE_MESSAGES], seconds = 0;
    for (size_t i = 0; i < subject->slice_count; i++)
        if (subject->slices[i].of[FIGURE_USER_SECONDS] > 0)
            seconds += subject->slices[i].of[FIGURE_SECONDS];
    if (seconds < LEAST_SECONDS || replies < LEAST_REPLIES)
        return g_strdup_printf("It takes %d seconds and %d replies to tell", LEAST_SECONDS,
                               LEAST_REPLIES);
    return subject->sum.of[FIGURE_USER_SECONDS] == 0 ? g_strdup("No user is running") : NULL;
}

/* Replies that came in the drain show nothing of how latency went under the load. */
char *found_late_replies(const subject_t *subject)
{
    slice_t loaded = slices_sum(subject->slices, subject->loaded);
    if (subject->is_live || loaded.of[FIGURE_REQUESTS] >= subject->sum.of[FIGURE_REQUESTS] / 2)
        return NULL;
    return g_strdup_printf(
        "Replies took %s on average, so most came after the load had ended",
        words_ms(subject_ratio(subject, FIGURE_LATENCY_MS, FIGURE_REQUESTS)).text);
}

/* A stored summary has only the sum of the latencies, which counts parallel requests again. */
static bool may_overstate_waiting(const subject_t *subject)
{
    return subject->evidence->is_stored &&
           subject_ratio(subject, FIGURE_REQUESTS, FIGURE_ITERATIONS) > 1.1;
}

static char *describe_waiting(const subject_t *subject)
{
    return g_strdup_printf("Users spent %s%s of their time waiting for replies",
                           may_overstate_waiting(subject) ? "up to " : "",
                           words_share(subject_waiting_share(subject)).text);
}

static char *describe_waiting_for(const subject_t *subject, const char *conclusion)
{
    const trend_t *trend = subject_slowest(subject, subject->judged);
    g_autofree char *waiting = describe_waiting(subject);
    if (!trend || trend->kind == TREND_ALL_REQUESTS)
        return g_strconcat(waiting, ", ", conclusion, NULL);
    g_autofree char *name = words_name(trend);
    return g_strdup_printf("%s, mostly for %s (%s), %s", waiting, name,
                           words_ms(trend_typical_ms(trend, subject->judged)).text, conclusion);
}

char *found_mostly_waiting(const subject_t *subject)
{
    if (subject->is_open || subject_waiting_share(subject) < MOSTLY_WAITING ||
        may_overstate_waiting(subject))
        return NULL;
    return describe_waiting_for(subject, "so the target's speed set the pace");
}

static bool has_not_queued(const subject_t *subject)
{
    const trend_t *trend = subject_slowest(subject, subject->judged);
    double quickest = INFINITY;
    for (size_t i = 0; trend && i < subject->slice_count; i++)
        if (trend_at(trend, i).count > 0)
            quickest = fmin(quickest, trend_at(trend, i).min_ms);
    return trend && trend_typical_ms(trend, subject->judged) <= UNQUEUED_RATIO * quickest;
}

static char *describe_pace(const subject_t *subject)
{
    if (subject->sum.of[FIGURE_MESSAGES] > subject->sum.of[FIGURE_REQUESTS])
        return g_strdup_printf("Streams brought %s messages a second, none slowed",
                               words_about(slice_level(&subject->sum, FIGURE_MESSAGES)).text);
    g_autofree char *load =
        subject->is_open ? g_strdup("Every arrival started") : describe_waiting(subject);
    if (subject->changes->len > 0)
        return g_strconcat(load, ", nothing is slower than at first", NULL);
    return g_strdup_printf(
        "%s, latency held at a mean of %s", load,
        words_ms(subject_ratio(subject, FIGURE_LATENCY_MS, FIGURE_REQUESTS)).text);
}

char *found_room(const subject_t *subject)
{
    double share = subject_waiting_share(subject);
    bool is_free = subject->is_open ? subject->sum.of[FIGURE_DROPPED] == 0
                                    : share < LITTLE_WAITING ||
                                          (share < MOSTLY_WAITING && has_not_queued(subject));
    if (!is_free || subject->sum.of[FIGURE_REQUESTS] + subject->sum.of[FIGURE_MESSAGES] == 0)
        return NULL;
    g_autofree char *pace = describe_pace(subject);
    return g_strdup_printf("%s, and no worker used over %.0f%% of a core", pace,
                           CLAMP(ceil(subject->run->cpu_percent), 1, 100));
}

char *found_doubt(const subject_t *subject)
{
    if (subject->sum.of[FIGURE_REQUESTS] == 0)
        return g_strdup_printf("No request finished in %s",
                               format_seconds(subject->sum.of[FIGURE_SECONDS]).text);
    return describe_waiting_for(subject, "but nothing shows whether those queued");
}
