/* Findings about what the target had not yet answered. */
#include "master/diagnosis/findings/findings.h"

#include <math.h>

#include "master/diagnosis/words.h"
#include "master/summary/read.h"

#define LONG_WAIT_MS 2000.0
/* Times the usual latency: for any one request, and for several while none is answered. */
#define LONE_WAIT_RATIO 10.0
#define STALL_RATIO 5.0
#define QUEUE_LATENCY_RATIO 1.5

enum { LEAST_GROWTH = 5, LEAST_STALLED = 5, SILENT_SECONDS = 3 };

static double waiting_at(const slice_t *slices, size_t index)
{
    return slice_level(&slices[index], FIGURE_WAITING);
}

/* From the last slice near the bottom to the first that is near the top. */
static interval_t steepest_rise(const slice_t *slices, size_t count)
{
    double top = 0, bottom = INFINITY;
    for (size_t i = 0; i < count; i++)
        top = fmax(top, waiting_at(slices, i));
    size_t end = 0, start = 0;
    for (; end < count && waiting_at(slices, end) < 0.95 * top; end++)
        bottom = fmin(bottom, waiting_at(slices, end));
    for (size_t i = 0; i < end; i++)
        start = waiting_at(slices, i) <= bottom + (top - bottom) / 10 ? i : start;
    return (interval_t){start, MIN(end + 1, count)};
}

static double mean_latency(const slice_t *slice)
{
    return summary_ratio(slice->of[FIGURE_LATENCY_MS], slice->of[FIGURE_REQUESTS]);
}

/* Slow replies also pile up at first, but ever more slowly, and none takes longer for it. */
static bool rises_steadily(const slice_t *slices, interval_t rise)
{
    size_t third = (rise.until - rise.from + 1) / 3;
    slice_t parts[] = {slices_sum(slices, (interval_t){rise.from, rise.from + third}),
                       slices_sum(slices, (interval_t){rise.from + third, rise.until - third}),
                       slices_sum(slices, (interval_t){rise.until - third, rise.until})};
    double first = waiting_at(parts, 1) - waiting_at(parts, 0);
    double second = waiting_at(parts, 2) - waiting_at(parts, 1);
    return first > 0 && second >= first / 2 && parts[0].of[FIGURE_REQUESTS] > 0 &&
           mean_latency(&parts[1]) > mean_latency(&parts[0]) &&
           mean_latency(&parts[2]) > mean_latency(&parts[1]) &&
           mean_latency(&parts[2]) >= QUEUE_LATENCY_RATIO * mean_latency(&parts[0]);
}

/* A queue that stopped growing under the same load was not too much for the target. */
static bool outlasts(const slice_t *slices, size_t count, interval_t rise)
{
    size_t end = rise.until + 2 + (rise.until - rise.from) / 5;
    if (end > count)
        return false;
    slice_t during = slices_sum(slices, rise),
            after = slices_sum(slices, (interval_t){rise.until, end});
    /* If arrivals are random, the queue grew just when they happened to be above their rate. */
    double arrivals = during.of[FIGURE_ARRIVALS];
    return after.of[FIGURE_DROPPED] == 0 &&
           slice_level(&after, FIGURE_ARRIVALS) >=
               0.7 * (arrivals - 2 * sqrt(arrivals)) / during.of[FIGURE_SECONDS];
}

static char *found_growth_in(const subject_t *subject, const slice_t *slices, size_t count)
{
    interval_t rise = steepest_rise(slices, count);
    if (rise.until - rise.from < 3)
        return NULL;
    slice_t during = slices_sum(slices, (interval_t){rise.from + 1, rise.until});
    double low = waiting_at(slices, rise.from), high = waiting_at(slices, rise.until - 1);
    /* Chance alone moves a busy queue by once or twice the root of what passes through it. */
    if (high - low < fmax(LEAST_GROWTH, 3 * sqrt(during.of[FIGURE_REQUESTS])) ||
        !rises_steadily(slices, rise) || outlasts(slices, count, rise) ||
        (subject->is_live && waiting_at(slices, count - 1) < 0.75 * high))
        return NULL;
    const trend_t *trend = subject_slowest(subject, subject->judged);
    g_autofree char *name = trend ? words_name(trend) : g_strdup("requests");
    const slice_t *first = &slices[rise.from];
    while (first->of[FIGURE_REQUESTS] == 0)
        first++;
    double answered = slice_level(&during, FIGURE_REQUESTS);
    double sent = answered + summary_ratio(high - low, during.of[FIGURE_SECONDS]);
    return g_strdup_printf("A queue grew, mostly of %s: %s requests a second were sent and %s "
                           "answered, so latency rose "
                           "from %s to %s",
                           name, words_about(sent).text, words_about(answered).text,
                           words_ms(mean_latency(first)).text,
                           words_ms(mean_latency(&slices[rise.until - 1])).text);
}

/* Users who wait for their replies cannot outrun the target, so only a rate makes a queue grow. */
char *found_growing_queue(const subject_t *subject)
{
    if (!subject->is_open)
        return NULL;
    char *found = found_growth_in(subject, subject->slices, subject->slice_count);
    size_t count;
    const slice_t *seconds = subject_seconds(subject, &count);
    return found || !subject->is_live ? found : found_growth_in(subject, seconds, count);
}

/* A worker that stood still has replies that it has yet to read, and a pool has requests that it
 * has yet to send. */
static double shortest_long_wait_ms(const subject_t *subject)
{
    return subject_queues_in_pool(subject) ? INFINITY
                                           : fmax(LONG_WAIT_MS, 2 * subject->run->lag_ms);
}

static double usual_ms(const subject_t *subject, const trend_t *trend)
{
    return trend_typical_ms(trend, subject->loaded);
}

char *found_unanswered(const subject_t *subject)
{
    const trend_t *worst = NULL;
    waiting_t most = {0};
    double shortest = shortest_long_wait_ms(subject);
    for (guint i = 0; subject->is_live && i < subject->group->trends->len; i++) {
        const trend_t *trend = subject->group->trends->pdata[i];
        waiting_t waiting = trend_waiting(trend, subject->evidence->settled_until - 1);
        double longest = (double)waiting.longest / MILLISECOND;
        bool is_stuck =
            waiting.count >= LEAST_STALLED && trend_at(trend, subject->slice_count - 1).count == 0;
        if (waiting.count > most.count && longest >= shortest &&
            longest >= (is_stuck ? STALL_RATIO : LONE_WAIT_RATIO) * usual_ms(subject, trend)) {
            worst = trend;
            most = waiting;
        }
    }
    if (!worst)
        return NULL;
    g_autofree char *name = words_name(worst);
    double usual = usual_ms(subject, worst);
    return g_strdup_printf("%s has gone unanswered for up to %s, with %s waiting; %s%s", name,
                           words_ms((double)most.longest / MILLISECOND).text,
                           words_about((double)most.count).text,
                           usual > 0 ? "it usually takes " : "it has not succeeded yet",
                           usual > 0 ? words_ms(usual).text : "");
}

/* One slow reply is no stall: it takes several, or half of the users, and far more than the
 * replies of that time account for. */
static bool is_stalled(const slice_t *group, trend_slice_t slice, double usual)
{
    return summary_ratio(slice.waiting, group->of[FIGURE_SECONDS]) >=
               fmin(LEAST_STALLED, slice_level(group, FIGURE_USER_SECONDS) / 2) &&
           slice.waiting >= STALL_RATIO * slice.count * usual / 1000;
}

char *found_stall(const subject_t *subject)
{
    const trend_t *worst = NULL;
    double longest = shortest_long_wait_ms(subject), at_s = 0;
    for (guint i = 0; !subject->is_live && i < subject->group->trends->len; i++) {
        const trend_t *trend = subject->group->trends->pdata[i];
        double usual = usual_ms(subject, trend);
        for (size_t at = 0; usual > 0 && at < subject->loaded.until; at++) {
            trend_slice_t slice = trend_at(trend, at);
            if (slice.longest_wait_ms < fmax(longest, STALL_RATIO * usual) ||
                !is_stalled(&subject->slices[at], slice, usual))
                continue;
            worst = trend;
            longest = slice.longest_wait_ms;
            at_s = round(evidence_time_s(subject->evidence, at + 1) - longest / 1000);
        }
    }
    if (!worst)
        return NULL;
    g_autofree char *name = words_name(worst);
    return g_strdup_printf("%s stalled for over %s at about %s; it usually takes %s", name,
                           words_ms(floor(longest / 1000) * 1000).text, format_seconds(at_s).text,
                           words_ms(usual_ms(subject, worst)).text);
}

char *found_silent_streams(const subject_t *subject)
{
    slice_t silence = {0};
    for (size_t i = subject->judged.until; i-- > 0;) {
        const double *slice = subject->slices[i].of;
        if (slice[FIGURE_OPEN_STREAMS] == 0 || slice[FIGURE_MESSAGES] + slice[FIGURE_REQUESTS] > 0)
            break;
        slice_add(&silence, &subject->slices[i]);
    }
    double seconds = silence.of[FIGURE_SECONDS];
    for (guint i = 0; seconds >= SILENT_SECONDS && i < subject->group->trends->len; i++)
        if (seconds * 1000 < 2 * usual_ms(subject, subject->group->trends->pdata[i]))
            return NULL;
    if (seconds < SILENT_SECONDS)
        return NULL;
    return g_strdup_printf("No message came in the last %s, with %s open",
                           format_seconds(seconds).text,
                           words_count(slice_level(&silence, FIGURE_OPEN_STREAMS), "stream").text);
}
