/* Findings for a group in which nothing went wrong: what set its pace, if that can be told. */
#include "master/diagnosis/findings.h"

#include <math.h>

#include "master/diagnosis/words.h"
#include "master/summary/read.h"

#define FULL_RESOURCE 0.9
/* A process that uses more has several threads, and may have room for more still. */
#define ONE_CORE 1.05
#define MOSTLY_WAITING 0.75
#define LITTLE_WAITING 0.25
/* Replies that take no longer than this many times the quickest have not queued for long. */
#define UNQUEUED_RATIO 2.0

enum { LEAST_SECONDS = 3, LEAST_REPLIES = 10, LEAST_READINGS = 2, LIVE_READINGS = 3 };

/* The mean of the high readings, if they are a tenth of all or most of the latest; otherwise 0. */
static double full_level(const subject_t *subject, const json_t *monitor)
{
    size_t count = summary_length(monitor, "series");
    size_t first = subject->is_live ? count - MIN(count, LIVE_READINGS) : 0;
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

static char *describe_if_full(const subject_t *subject, const char *name, const char *label)
{
    const json_t *monitor;
    for (EACH_IN(monitor, subject->summary, "monitors")) {
        double level =
            g_str_equal(summary_text(monitor, "name"), name) ? full_level(subject, monitor) : 0;
        if (level > 0)
            return g_strdup_printf("%s at %s on %s", label, words_share(level).text,
                                   summary_text(monitor, "source"));
    }
    return NULL;
}

char *describe_full_resource(const subject_t *subject)
{
    static const char *const resources[][2] = {
        {"cpu", "CPU"}, {"disk", "disk"}, {"memory_share", "memory"}, {"cpu_core", "busiest core"}};
    char *text = NULL;
    for (size_t i = 0; !text && i < G_N_ELEMENTS(resources); i++)
        text = describe_if_full(subject, resources[i][0], resources[i][1]);
    return text;
}

/* A full memory or a busy SSD may have room left, so those only explain other findings. */
char *found_busy_cpu(const subject_t *subject)
{
    g_autofree char *cpu = describe_if_full(subject, "cpu", "CPU");
    return cpu && subject->sum.of[FIGURE_USER_SECONDS] > 0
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

static double highest_cpu_percent(const subject_t *subject)
{
    double highest = 0;
    const json_t *point;
    for (EACH_IN(point, subject->summary, "series"))
        highest = fmax(highest, summary_number(point, "cpu_percent"));
    return highest;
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
                           CLAMP(ceil(highest_cpu_percent(subject)), 1, 100));
}

char *found_doubt(const subject_t *subject)
{
    if (subject->sum.of[FIGURE_REQUESTS] == 0)
        return g_strdup_printf("No request finished in %s",
                               format_seconds(subject->sum.of[FIGURE_SECONDS]).text);
    return describe_waiting_for(subject, "but nothing shows whether those queued");
}
