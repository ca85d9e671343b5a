#include "master/verdict/ending.h"

#include <math.h>

#include "master/summary/format.h"
#include "master/summary/read.h"
#include "master/summary/values.h"

/* NULL if there is nothing to say. */
static char *describe_early_end(const ending_t *self, const json_t *summary)
{
    bool timed = summary_has(summary, "planned_duration_s");
    bool as_planned = self->stop.cause == ENDED_PLANNED;
    double planned = summary_number(summary, "planned_duration_s");
    double at = clock_seconds(self->at);
    if (!self->early || (as_planned && planned - at <= 1))
        return NULL;
    GString *text = g_string_new(NULL);
    g_string_printf(text, "%s after %s", as_planned ? "Finished" : "Cut short",
                    format_seconds(at >= 1 ? round(at * 10) / 10 : at).text);
    if (timed)
        g_string_append_printf(text, " of %s", format_seconds(planned).text);
    else if (summary_has(summary, "planned_iterations") &&
             summary_number(summary, "measured_from_s") == 0)
        g_string_append_printf(
            text, ", with %s of %s iterations done",
            units_count(summary_count(json_object_get(summary, "iterations"), "completed")).text,
            units_count(summary_count(summary, "planned_iterations")).text);
    g_string_append_printf(text, ": %s", self->stop.reason);
    return g_string_free(text, FALSE);
}

void ending_describe(const ending_t *self, json_t *summary)
{
    static const char *const names[] = {
        [ENDED_PLANNED] = "planned", [ENDED_STOPPED] = "stopped",
        [ENDED_SIGNAL] = "signal",   [ENDED_THRESHOLD] = "threshold",
        [ENDED_ERROR] = "error",     [ENDED_OUT_OF_DATA] = "out_of_data",
    };
    g_autofree char *early = describe_early_end(self, summary);
    value_set(summary, "ended", json_string(names[self->stop.cause]));
    value_set(summary, "ended_early", value_text_or_null(early));
    value_set(summary, "signal",
              self->stop.signal > 0 ? json_integer(self->stop.signal) : json_null());
}
