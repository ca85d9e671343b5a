/* Findings for the group of a capacity search. It overloads the target on purpose and judges each
 * trial itself, so these only repeat what its upper bound rests on. */
#include "master/diagnosis/findings/findings.h"

#include "master/diagnosis/words.h"
#include "master/summary/read.h"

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
