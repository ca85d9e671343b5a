#include "master/compare/runs.h"

#include <math.h>

#include "master/compare/shapes.h"
#include "master/summary/format.h"
#include "master/summary/outcome.h"
#include "master/summary/read.h"
#include "master/summary/values.h"

static void add_part(GString *text, const char *before, const char *value, const char *after)
{
    g_string_append_printf(text, "%s%s%s%s", text->len > 0 ? ", " : "", before, value, after);
}

/* Older summaries lack the planned users. An open group's peak is a result, not a setting. */
static double planned_users(const json_t *summary)
{
    const json_t *users = json_object_get(summary, "users"),
                 *settings = json_object_get(summary, "settings");
    if (summary_has(users, "planned") || summary_flag(summary, "open_model"))
        return summary_number(users, "planned");
    return fmax(summary_number(users, "peak"), summary_number(settings, "users"));
}

static void add_level(GString *text, const json_t *summary)
{
    double rate = summary_number(json_object_get(summary, "settings"), "rate");
    bool is_given = rate > 0;
    json_t *point;
    for (EACH_IN(point, summary, "series"))
        if (!is_given)
            rate = fmax(rate, summary_number(point, "intended_rate"));
    double count = planned_users(summary);
    if (count > 0)
        add_part(text, "", format_brief(count).text, count == 1 ? " user" : " users");
    if (rate > 0)
        add_part(text, "", format_brief(rate).text, " arrivals/s");
}

static void add_words(GString *text, const json_t *settings, const char *key, const char *label)
{
    json_t *word;
    for (EACH_IN(word, settings, key))
        if (json_is_string(word))
            add_part(text, label, json_string_value(word), "");
}

/* What was asked for, in words that are the same for the same load. */
static json_t *load_of(const json_t *summary)
{
    const json_t *settings = json_object_get(summary, "settings");
    g_autoptr(GString) text = g_string_new(NULL);
    if (summary_has(summary, "capacity")) {
        add_part(text, "a search by ", summary_text(json_object_get(summary, "capacity"), "of"),
                 "");
        json_t *threshold;
        for (EACH_IN(threshold, summary, "thresholds"))
            add_part(text, "\"", summary_text(threshold, "label"), "\"");
        return json_string(text->str);
    }
    add_level(text, summary);
    if (summary_has(summary, "planned_duration_s"))
        add_part(text, "", format_seconds(summary_number(summary, "planned_duration_s")).text, "");
    if (summary_has(summary, "planned_iterations"))
        add_part(text, "", format_brief(summary_number(summary, "planned_iterations")).text,
                 " iterations");
    if (summary_has(settings, "spawn_rate"))
        add_part(text, "starting ", format_brief(summary_number(settings, "spawn_rate")).text,
                 "/s");
    if (summary_number(settings, "ramp_up_s") > 0)
        add_part(text, "ramp-up ", format_seconds(summary_number(settings, "ramp_up_s")).text, "");
    if (summary_number(settings, "warm_up_s") > 0)
        add_part(text, "warm-up ", format_seconds(summary_number(settings, "warm_up_s")).text, "");
    add_words(text, settings, "tags", "tag ");
    add_words(text, settings, "exclude_tags", "without tag ");
    return json_string(text->str);
}

static json_t *describe(const json_t *summary)
{
    const json_t *scenario = json_object_get(summary, "scenario");
    g_autofree char *caveat = summary_caveat(summary);
    json_t *run = json_object();
    value_set(run, "source",
              summary_has(summary, "source")
                  ? value_text_or_null(summary_text(summary, "source"))
                  : json_sprintf("run %.0f", summary_number(summary, "run_id")));
    value_set(run, "scenario", json_string(summary_text(scenario, "name")));
    value_set(run, "hash", json_string(summary_text(scenario, "hash")));
    value_set(run, "load", load_of(summary));
    value_set_count(run, "workers", summary_length(summary, "workers"));
    value_set(run, "started_at", json_string(summary_text(summary, "started_at")));
    value_set_number(run, "duration_s", summary_number(summary, "duration_s"));
    value_set(run, "verdict", json_string(summary_text(summary, "verdict")));
    value_set(run, "complete", json_boolean(summary_flag(summary, "complete")));
    value_set(run, "caveat", value_text_or_null(caveat));
    const json_t *labels = json_object_get(summary, "labels");
    value_set(run, "labels", json_is_object(labels) ? json_deep_copy(labels) : json_object());
    value_set(run, "reason",
              value_text_or_null(
                  json_string_value(json_array_get(json_object_get(summary, "reasons"), 0))));
    bool saturated = false;
    json_t *worker;
    for (EACH_IN(worker, summary, "workers"))
        saturated |= summary_flag(worker, "saturated");
    value_set(run, "saturated", json_boolean(saturated));
    return run;
}

json_t *runs_describe(const json_t *summaries)
{
    json_t *runs = json_array();
    for (size_t i = 0; i < json_array_size(summaries); i++)
        json_array_append_new(runs, describe(json_array_get(summaries, i)));
    return runs;
}

/* The first run whose value is not that of the first of all, or NULL. */
static const json_t *first_unlike(json_t *const runs[SIDES], const char *key)
{
    const json_t *wanted = json_object_get(json_array_get(runs[BEFORE], 0), key), *run;
    for (int side = 0; side < SIDES; side++)
        for (size_t i = 0; (run = json_array_get(runs[side], i)); i++)
            if (!json_equal(json_object_get(run, key), wanted))
                return run;
    return NULL;
}

static void add_caveats(json_t *differences, const json_t *runs)
{
    const json_t *run;
    for (size_t i = 0; (run = json_array_get(runs, i)); i++) {
        const char *source = summary_text(run, "source");
        if (summary_has(run, "caveat"))
            json_array_append_new(differences,
                                  json_sprintf("%s: %s.", source, summary_text(run, "caveat")));
        if (summary_flag(run, "saturated"))
            json_array_append_new(
                differences,
                json_sprintf("%s had a saturated worker, so it may have sent less than planned.",
                             source));
    }
}

/* Returns whether it found one. */
static bool add_other_shape(json_t *differences, json_t *const summaries[SIDES],
                            json_t *const runs[SIDES])
{
    const char *source = summary_text(json_array_get(runs[BEFORE], 0), "source");
    for (int side = 0; side < SIDES; side++) {
        for (size_t i = side == BEFORE; i < json_array_size(runs[side]); i++) {
            json_t *sentence = shapes_difference(
                json_array_get(summaries[BEFORE], 0), source, json_array_get(summaries[side], i),
                summary_text(json_array_get(runs[side], i), "source"));
            if (sentence) {
                json_array_append_new(differences, sentence);
                return true;
            }
        }
    }
    return false;
}

bool runs_add_differences(json_t *differences, json_t *const summaries[SIDES],
                          json_t *const runs[SIDES])
{
    const json_t *first = json_array_get(runs[BEFORE], 0), *other;
    const char *source = summary_text(first, "source");
    if ((other = first_unlike(runs, "load")))
        json_array_append_new(differences, json_sprintf("The loads differ: %s has %s; %s has %s.",
                                                        source, summary_text(first, "load"),
                                                        summary_text(other, "source"),
                                                        summary_text(other, "load")));
    bool same_load = !other && !add_other_shape(differences, summaries, runs);
    if ((other = first_unlike(runs, "hash")))
        json_array_append_new(differences,
                              json_sprintf("The scenario files differ between %s and %s.", source,
                                           summary_text(other, "source")));
    if ((other = first_unlike(runs, "workers")))
        json_array_append_new(
            differences,
            json_sprintf("The numbers of workers differ: %s has %.0f; %s has %.0f.", source,
                         summary_number(first, "workers"), summary_text(other, "source"),
                         summary_number(other, "workers")));
    add_caveats(differences, runs[BEFORE]);
    add_caveats(differences, runs[AFTER]);
    return same_load;
}
