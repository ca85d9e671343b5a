#include "master/summary/outcome.h"

#include <signal.h>

#include "master/summary/format.h"
#include "master/summary/read.h"
#include "master/summary/values.h"

bool summary_was_cut_short(const json_t *summary)
{
    return summary_has(summary, "ended_early") &&
           !g_str_equal(summary_text(summary, "ended"), "planned");
}

char *summary_headline(const json_t *summary)
{
    const char *verdict = summary_text(summary, "verdict");
    if (!summary_flag(summary, "complete"))
        return g_strdup_printf("Unfinished (%s so far)", verdict);
    if (summary_was_cut_short(summary))
        return g_strdup_printf("Cut short (%s%s)", verdict,
                               g_str_equal(verdict, "pass") ? " so far" : "");
    return g_ascii_strup(verdict, -1);
}

char *summary_caveat(const json_t *summary)
{
    if (!summary_flag(summary, "complete"))
        return g_strdup_printf("Unfinished: this is how the run stood after %s",
                               format_seconds(summary_number(summary, "elapsed_s")).text);
    return g_strdup(json_string_value(json_object_get(summary, "ended_early")));
}

int summary_run_status(const json_t *summary)
{
    int64_t signal = summary_count(summary, "signal");
    if (summary_was_cut_short(summary) && signal > 0 && signal < NSIG)
        return EXIT_SIGNAL_BASE + (int)signal;
    return summary_exit_status(summary);
}

void summary_invalidate(json_t *summary, const char *reason)
{
    json_object_set_new(summary, "verdict", json_string("invalid"));
    json_array_insert_new(json_object_get(summary, "reasons"), 0, value_text_or_null(reason));
}

bool summary_search_failed(const json_t *capacity)
{
    const char *outcome = summary_text(capacity, "outcome");
    return *outcome && (g_str_equal(outcome, "unstable") || !summary_has(capacity, "lower"));
}
