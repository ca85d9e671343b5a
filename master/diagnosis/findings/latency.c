/* Findings about replies that came to take longer. */
#include "master/diagnosis/findings/findings.h"

#include <math.h>

#include "master/diagnosis/words.h"
#include "master/summary/read.h"

#define SAME_LOAD 0.2
#define STEADY_LOAD 0.05
#define STANDING_QUEUE_RATIO 3.0
#define DRIFT_RATIO 1.15
#define UNSTEADY_RATIO 1.5
#define UNSTEADY_RISE_MS 10.0
#define SPIKE_RATIO 3.0
#define MUCH_WAITING 0.25

enum { SETTLING_SLICES = 3, LEAST_REPLIES_IN_SLICE = 5 };

/* The first slice with at least that share of the peak's load. */
static size_t reaching(const subject_t *subject, double share)
{
    size_t slice = subject->loaded.from;
    while (slice < subject->loaded.until &&
           subject_load_at(subject, slice) < share * subject->peak_load)
        slice++;
    return slice;
}

/* One of that many equal parts of the time under load, from 0. */
static interval_t part_of(const subject_t *subject, size_t part, size_t parts)
{
    size_t from = subject->loaded.from, count = subject->loaded.until - from;
    return (interval_t){from + count * part / parts, from + count * (part + 1) / parts};
}

/* Arrivals may be random, and then few of them say little about their rate. */
static bool is_same_load(const subject_t *subject, interval_t before, interval_t after)
{
    double from = subject_load(subject, before), to = subject_load(subject, after);
    double high = fmax(from, to), noise = 0;
    if (subject->is_open)
        noise = sqrt(high / slices_sum(subject->slices, before).of[FIGURE_SECONDS] +
                     high / slices_sum(subject->slices, after).of[FIGURE_SECONDS]);
    return fabs(to - from) <= fmax(SAME_LOAD * high, 2.5 * noise);
}

/* A loss is noted only some time after the worker fell silent, so any later one may count. */
static bool lost_worker_since(const subject_t *subject, size_t slice)
{
    const json_t *event;
    for (EACH_IN(event, subject->summary, "events"))
        if (g_str_equal(summary_text(event, "kind"), "lost") &&
            summary_number(event, "time_s") >= evidence_time_s(subject->evidence, slice))
            return true;
    return false;
}

static char *describe_loads(const subject_t *subject, interval_t before, interval_t after)
{
    double low = INFINITY, high = 0;
    for (size_t i = before.from; i < after.until; i++) {
        low = fmin(low, subject_load_at(subject, i));
        high = fmax(high, subject_load_at(subject, i));
    }
    /* The others take over its load, so the means hide the dip. */
    if (lost_worker_since(subject, before.from) && low < high * (1 - STEADY_LOAD))
        return g_strdup_printf("under a load of between %s and %s, in a run that lost a worker",
                               words_load(subject, low).text, words_load(subject, high).text);
    units_text_t to = words_load(subject, subject_load(subject, after));
    if (is_same_load(subject, before, after))
        return g_strdup_printf("under a steady load of %s", to.text);
    return g_strdup_printf("as the load went from %s to %s",
                           words_load(subject, subject_load(subject, before)).text, to.text);
}

/* Only the name that took most time is tested, so many names make no false finding likelier. */
static char *found_slower(const subject_t *subject, interval_t quick, interval_t slow)
{
    const trend_t *trend = subject_slowest(subject, slow);
    if (!trend || !trend_is_slower_in(trend, quick, slow))
        return NULL;
    double quick_ms = trend_typical_ms(trend, quick), slow_ms = trend_typical_ms(trend, slow);
    if (subject_was_filling(subject, quick.until, quick_ms, slow_ms) ||
        (subject->is_live && !is_much_slower(quick_ms, trend_typical_ms(trend, subject->judged))))
        return NULL;
    g_autofree char *name = words_name(trend);
    g_autofree char *loads = describe_loads(subject, quick, slow);
    return g_strdup_printf("%s slowed from %s to %s %s", name, words_ms(quick_ms).text,
                           words_ms(slow_ms).text, loads);
}

char *found_slower_with_load(const subject_t *subject)
{
    interval_t light = {subject->loaded.from, reaching(subject, 0.55)};
    interval_t heavy = {reaching(subject, 0.8),
                        MIN(reaching(subject, 0.95) + SETTLING_SLICES, subject->loaded.until)};
    if (light.from == light.until || is_same_load(subject, light, heavy))
        return NULL;
    return found_slower(subject, light, heavy);
}

/* A busy queue also wanders far, but seldom one way throughout. */
char *found_drift(const subject_t *subject)
{
    const trend_t *trend = subject_slowest(subject, part_of(subject, 3, 4));
    for (size_t i = 1; trend && i < 4; i++)
        if (trend_typical_ms(trend, part_of(subject, i, 4)) <
            DRIFT_RATIO * trend_typical_ms(trend, part_of(subject, i - 1, 4)))
            return NULL;
    return found_slower(subject, part_of(subject, 0, 4), part_of(subject, 3, 4));
}

/* A rise that may be noise is still no evidence of room. */
char *found_unsteady(const subject_t *subject)
{
    interval_t early = part_of(subject, 0, 2), late = part_of(subject, 1, 2);
    const trend_t *trend = subject_slowest(subject, late);
    double from = trend ? trend_typical_ms(trend, early) : 0;
    double to = trend ? trend_typical_ms(trend, subject->is_live ? subject->judged : late) : 0;
    if (from == 0 || to < fmax(UNSTEADY_RATIO * from, from + UNSTEADY_RISE_MS))
        return NULL;
    g_autofree char *name = words_name(trend);
    return g_strdup_printf("%s went from %s to %s, which may be noise or the start of a queue",
                           name, words_ms(from).text, words_ms(to).text);
}

/* Slices of few replies differ by chance. */
char *found_spikes(const subject_t *subject)
{
    const trend_t *trend = subject_slowest(subject, subject->judged);
    double replies = 0, sum = 0, worst = 0;
    for (size_t i = subject->judged.from; trend && i < subject->judged.until; i++) {
        trend_slice_t slice = trend_at(trend, i);
        replies += slice.count;
        sum += slice.sum_ms;
        worst = fmax(worst, trend_typical_ms(trend, (interval_t){i, i + 1}));
    }
    if (!trend ||
        replies < LEAST_REPLIES_IN_SLICE * (double)(subject->judged.until - subject->judged.from))
        return NULL;
    double usual = trend_typical_ms(trend, subject->judged), mean = sum / replies;
    if (mean < SPIKE_RATIO * usual || !is_much_slower(usual, mean))
        return NULL;
    g_autofree char *name = words_name(trend);
    return g_strdup_printf("%s usually took %s, but had spikes to %s", name, words_ms(usual).text,
                           words_ms(worst).text);
}

char *found_step(const subject_t *subject)
{
    for (guint i = 0; i < subject->changes->len; i++) {
        const change_t *change = &g_array_index(subject->changes, change_t, i);
        if (!change->began || (change->ended && subject->is_live))
            continue;
        size_t at = change->slow.from;
        g_autofree char *what = words_change(subject->evidence, change);
        g_autofree char *loads =
            describe_loads(subject, (interval_t){at / 2, at},
                           (interval_t){at, at + (change->slow.until - at + 1) / 2});
        return g_strconcat(what, ", ", loads, NULL);
    }
    return NULL;
}

typedef struct {
    double first_ms, best_ms;  /* the quickest reply of the first slice, and of all */
    double least_ms, usual_ms; /* the quickest and the mean of a typical slice of the span */
} quickest_t;

/* False if there are too few replies to tell. */
static bool find_quickest(const subject_t *subject, const trend_t *trend, interval_t span,
                          quickest_t *found)
{
    if (!trend || trend->kind == TREND_ALL_REQUESTS)
        return false;
    *found = (quickest_t){INFINITY, INFINITY, trend_typical_least_ms(trend, span),
                          trend_typical_ms(trend, span)};
    double replies = 0, slices = 0;
    for (size_t i = 0; i < subject->slice_count; i++) {
        trend_slice_t slice = trend_at(trend, i);
        if (slice.count == 0)
            continue;
        if (slices++ == 0)
            found->first_ms = slice.min_ms;
        found->best_ms = fmin(found->best_ms, slice.min_ms);
        replies += slice.count;
    }
    double earlier_ms = evidence_earlier_ms(subject->evidence, trend);
    found->first_ms = fmin(found->first_ms, earlier_ms);
    found->best_ms = fmin(found->best_ms, earlier_ms);
    return slices >= (isinf(earlier_ms) ? SETTLING_SLICES : 1) &&
           replies >= LEAST_REPLIES_IN_SLICE * slices;
}

/* Behind a queue even the quickest reply is slow, unlike one that merely varies. */
static bool is_queued(const quickest_t *times, double unqueued_ms, double share_of_usual)
{
    return times->least_ms >= STANDING_QUEUE_RATIO * unqueued_ms &&
           is_much_slower(unqueued_ms, times->least_ms) &&
           times->least_ms >= share_of_usual * times->usual_ms;
}

/* A load that is too much from the start leaves no quicker time to compare with, but for the very
 * first replies, which may be those of a warm-up. */
char *found_standing_queue(const subject_t *subject)
{
    const trend_t *trend = subject_slowest(subject, subject->judged);
    bool is_held_back = subject->is_open ? subject->sum.of[FIGURE_DROPPED] > 0
                                         : subject_waiting_share(subject) >= MUCH_WAITING;
    quickest_t times;
    if (!is_held_back || !find_quickest(subject, trend, subject->judged, &times) ||
        !is_queued(&times, times.first_ms, 0.6))
        return NULL;
    g_autofree char *name = words_name(trend);
    return g_strdup_printf(
        "Requests queued: %s took %s at first and then %s, at %s replies a second", name,
        words_ms(times.first_ms).text, words_ms(times.usual_ms).text,
        words_about(slice_level(&subject->sum, FIGURE_REQUESTS)).text);
}

/* A queue just under its capacity cannot be told from one just over it, but neither has room. */
char *found_queueing(const subject_t *subject)
{
    const trend_t *trend = subject_slowest(subject, subject->judged);
    quickest_t times;
    if (!find_quickest(subject, trend, subject->judged, &times) ||
        !is_queued(&times, times.best_ms, 0.3))
        return NULL;
    g_autofree char *name = words_name(trend);
    return g_strdup_printf(
        "%s can take %s, but in most seconds none took under %s, as if behind a queue", name,
        words_ms(times.best_ms).text, words_ms(times.least_ms).text);
}
