/* Findings in which Throng itself, or its settings, held the load back. */
#include "master/diagnosis/findings.h"

#include <math.h>

#include "common/stats/health.h"
#include "master/diagnosis/words.h"
#include "master/summary/read.h"

/* A saturation that is shorter than this share of the run, and over, did not set its pace. */
#define BRIEF_SATURATION 0.1
#define SPARE_USERS 1.25

char *found_shortage(const subject_t *subject)
{
    const json_t *error;
    for (EACH_IN(error, subject->summary, "errors"))
        if (g_str_equal(summary_text(error, "kind"), "generator"))
            return g_strdup_printf("A worker could not send: %s", summary_text(error, "message"));
    return NULL;
}

static bool is_overloaded(const json_t *health)
{
    return summary_number(health, "cpu_percent") >= HEALTH_MAX_CPU_PERCENT ||
           summary_number(health, "loop_lag_ms") * MILLISECOND >= HEALTH_MAX_LOOP_LAG;
}

char *found_saturation(const subject_t *subject)
{
    int64_t count = 0, workers = (int64_t)summary_length(subject->summary, "workers");
    double seconds = 0, cpu = 0, lag = 0, duration = summary_number(subject->summary, "duration_s");
    bool inflates = false, goes_on = false;
    const json_t *worker;
    for (EACH_IN(worker, subject->summary, "workers")) {
        const json_t *peak = json_object_get(worker, "peak_health");
        if (!summary_flag(worker, "saturated"))
            continue;
        count++;
        seconds = fmax(seconds, summary_number(worker, "saturated_s"));
        cpu = fmax(cpu, summary_number(peak, "cpu_percent"));
        lag = fmax(lag, summary_number(peak, "loop_lag_ms"));
        /* Without the key it is of a release whose saturated workers all did. */
        inflates |= !json_is_false(json_object_get(worker, "inflates_latency"));
        goes_on |= subject->is_live && is_overloaded(json_object_get(worker, "health"));
    }
    bool is_brief = fmax(seconds, lag / 1000) < BRIEF_SATURATION * duration && !goes_on &&
                    !inflates && subject->sum.of[FIGURE_DROPPED] == 0;
    if (count == 0 || is_brief)
        return NULL;
    g_autofree char *who = workers == 1
                               ? g_strdup("The worker")
                               : g_strdup_printf("%s of %s workers", units_count(count).text,
                                                 units_count(workers).text);
    const char *effect = inflates ? "latencies include the generator's own delay"
                                  : "the load may be less or later than planned";
    if (cpu < HEALTH_MAX_CPU_PERCENT && lag * MILLISECOND < HEALTH_MAX_LOOP_LAG)
        return g_strdup_printf("%s could not keep up with handshakes or replies, so %s", who,
                               effect);
    if (cpu >= HEALTH_MAX_CPU_PERCENT)
        return g_strdup_printf("%s could not keep up, at %.0f%% of a core, so %s", who,
                               fmin(cpu, 100), effect);
    return g_strdup_printf("%s could not keep up, and ran up to %s late with only %.0f%% of a "
                           "core, as on a busy machine, so %s",
                           who, words_ms(lag).text, cpu, effect);
}

bool subject_queues_in_pool(const subject_t *subject)
{
    double latency = subject_ratio(subject, FIGURE_LATENCY_MS, FIGURE_REQUESTS);
    return is_much_slower(latency,
                          latency + subject_ratio(subject, FIGURE_QUEUED_MS, FIGURE_REQUESTS));
}

char *found_pool_queue(const subject_t *subject)
{
    if (!subject_queues_in_pool(subject))
        return NULL;
    return g_strdup_printf(
        "Requests waited %s on average for a pooled connection or an HTTP/2 stream, and then %s "
        "for the target",
        words_ms(subject_ratio(subject, FIGURE_QUEUED_MS, FIGURE_REQUESTS)).text,
        words_ms(subject_ratio(subject, FIGURE_LATENCY_MS, FIGURE_REQUESTS)).text);
}

/* While arrivals are dropped every user is busy, so users are needed in proportion to arrivals. */
char *found_dropped_arrivals(const subject_t *subject)
{
    slice_t full = {0};
    double users = 0;
    for (size_t i = subject->judged.from; i < subject->judged.until; i++) {
        if (subject->slices[i].of[FIGURE_DROPPED] > 0)
            slice_add(&full, &subject->slices[i]);
        users = fmax(users, round(slice_level(&subject->slices[i], FIGURE_USER_SECONDS)));
    }
    if (subject->sum.of[FIGURE_DROPPED] == 0 || users == 0)
        return NULL;
    double arrivals = full.of[FIGURE_ARRIVALS];
    double needed = users * arrivals / fmax(arrivals - full.of[FIGURE_DROPPED], 1);
    return g_strdup_printf(
        "%s of the arrivals were dropped with %s busy, and nothing shows that the target slowed. "
        "Raise max_users (or -u) to about %s, and see whether latency holds",
        words_share(subject_ratio(subject, FIGURE_DROPPED, FIGURE_ARRIVALS)).text,
        words_count(users, "user").text, words_about(ceil(needed * SPARE_USERS)).text);
}
