/* Findings for the group of a capacity search. It overloads the target on purpose and judges each
 * trial itself, so these go by its trials and what its upper bound rests on. */
#include "master/diagnosis/findings/findings.h"

#include "master/diagnosis/words.h"
#include "master/summary/read.h"

/* Users are in a queue if this many times as many get hardly more replies. */
#define MORE_USERS 1.5
#define MORE_REPLIES 1.1

/* NULL unless the group is searched. */
static const json_t *search_of(const subject_t *subject)
{
    const json_t *search = json_object_get(subject->summary, "capacity");
    return json_is_object(search) &&
                   g_str_equal(summary_text(search, "group"), summary_text(subject->row, "name"))
               ? search
               : NULL;
}

static char *found_at(const subject_t *subject, const char *limit, const char *what)
{
    const json_t *search = search_of(subject);
    if (!search || !g_str_equal(summary_text(search, "limit"), limit))
        return NULL;
    if (!summary_has(search, "upper"))
        return g_strdup_printf("In the search, %s", what);
    units_text_t upper = subject->is_open ? format_brief(summary_number(search, "upper"))
                                          : words_load(subject, summary_number(search, "upper"));
    return g_strdup_printf("At %s%s, %s", upper.text, subject->is_open ? "/s" : "", what);
}

char *found_search_at_generator(const subject_t *subject)
{
    return found_at(subject, "generator", "the generator could not apply the load");
}

char *found_search_at_user_cap(const subject_t *subject)
{
    return found_at(subject, "user_cap", "every user was busy and arrivals were dropped");
}

char *found_search_at_failures(const subject_t *subject)
{
    return found_at(subject, "failures", "more failed than the thresholds allow");
}

static double mean_ms(const json_t *trial)
{
    return summary_number(json_object_get(trial, "latency_ms"), "mean");
}

/* Thresholds that allow a long wait hold for any number of users, who only slow one another. */
char *found_search_saturated(const subject_t *subject)
{
    const json_t *search = search_of(subject), *trial;
    if (subject->is_open || !g_str_equal(summary_text(search, "limit"), "--max"))
        return NULL;
    const json_t *last =
        json_array_get(json_object_get(search, "trials"), summary_length(search, "trials") - 1);
    for (EACH_IN(trial, search, "trials")) {
        if (!summary_flag(trial, "passed") ||
            summary_number(last, "load") < MORE_USERS * summary_number(trial, "load") ||
            summary_number(last, "rps") > MORE_REPLIES * summary_number(trial, "rps") ||
            !is_much_slower(mean_ms(trial), mean_ms(last)))
            continue;
        return g_strdup_printf("The thresholds held to --max, but %s got no more replies than %s, "
                               "%s a second, and latency rose from %s to %s",
                               words_load(subject, summary_number(last, "load")).text,
                               words_load(subject, summary_number(trial, "load")).text,
                               words_about(summary_number(last, "rps")).text,
                               words_ms(mean_ms(trial)).text, words_ms(mean_ms(last)).text);
    }
    return NULL;
}

char *found_search_at_max(const subject_t *subject)
{
    return found_at(subject, "--max", "the thresholds held all the way to --max");
}

/* Any other limit is a growing queue, or the label of a threshold. */
char *found_search_at_target(const subject_t *subject)
{
    const char *limit = summary_text(search_of(subject), "limit");
    if (!*limit || g_str_equal(limit, "no_data"))
        return NULL;
    g_autofree char *what = g_str_equal(limit, "queue")
                                ? g_strdup("the target's queue kept growing")
                                : g_strdup_printf("the target missed \"%s\"", limit);
    return found_at(subject, limit, what);
}

char *found_search_undecided(const subject_t *subject)
{
    const json_t *search = search_of(subject);
    if (!search)
        return NULL;
    return g_strdup(summary_has(search, "outcome") ? "The search ended before it met a limit"
                                                   : "The search has not met a limit yet");
}
