/* Findings in which Throng itself, or its settings, held the load back. */
#include "master/diagnosis/findings/findings.h"

#include <math.h>

#include "common/stats/health.h"
#include "master/diagnosis/words.h"
#include "master/summary/read.h"

/* A saturation that is shorter than this share of the run, and over, did not set its pace. */
#define BRIEF_SATURATION 0.1
#define SPARE_USERS 1.25

char *found_shortage(const subject_t *subject)
{
    const json_t *error = subject->run->shortage;
    return error ? g_strdup_printf("A worker could not send: %s", summary_text(error, "message"))
                 : NULL;
}

char *found_saturation(const subject_t *subject)
{
    const saturation_t *saturation = &subject->run->saturation;
    int64_t count = saturation->workers,
            workers = (int64_t)summary_length(subject->summary, "workers");
    double cpu = saturation->cpu_percent, lag = saturation->lag_ms;
    bool is_brief = fmax(saturation->seconds, lag / 1000) <
                        BRIEF_SATURATION * summary_number(subject->summary, "duration_s") &&
                    !saturation->goes_on && !saturation->inflates &&
                    subject->sum.of[FIGURE_DROPPED] == 0;
    if (count == 0 || is_brief)
        return NULL;
    g_autofree char *who = workers == 1
                               ? g_strdup("The worker")
                               : g_strdup_printf("%s of %s workers", units_count(count).text,
                                                 units_count(workers).text);
    const char *effect = saturation->inflates ? "latencies include the generator's own delay"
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
