#include "master/compare/comparison.h"

#include "common/base/text.h"
#include "master/compare/figures/observe.h"
#include "master/compare/judge.h"
#include "master/compare/machine.h"
#include "master/compare/runs.h"
#include "master/compare/searches.h"
#include "master/summary/format.h"
#include "master/summary/read.h"
#include "master/summary/values.h"

static void add_note(json_t *notes, const char *note)
{
    json_array_append_new(notes, json_string(note));
}

static bool is_short(const json_t *summaries)
{
    for (size_t i = 0; i < json_array_size(summaries); i++)
        if (summary_number(json_array_get(summaries, i), "duration_s") < NOISE_MIN_SPANS - 0.25)
            return true;
    return false;
}

/* How the noise was found, where that is not the usual way. */
static json_t *notes_on(const judge_t *judge, const GPtrArray *pairs)
{
    json_t *notes = json_array();
    if (judge->searched) {
        add_note(notes, "Each search chose its own loads, so latency, rates and failures are shown "
                        "but not judged.");
        return notes;
    }
    size_t without_blocks = 0;
    bool scheduled = false, swayed = false;
    for (size_t i = 0; i < pairs->len; i++) {
        const pair_t *pair = pairs->pdata[i];
        without_blocks += !pair->is_share && !observe_has_blocks(pair);
        swayed |= machine_may_sway(pair, judge->limits);
        scheduled |= pair_sum(pair, BEFORE).is_scheduled || pair_sum(pair, AFTER).is_scheduled;
    }
    if (is_short(judge->summaries[BEFORE]) || is_short(judge->summaries[AFTER]))
        add_note(notes, "A run of under 3 seconds cannot show its noise over time, so latency is "
                        "taken to vary by 10%.");
    else if (without_blocks > 0)
        json_array_append_new(
            notes, json_sprintf("%zu of %u rows have no blocks of time in some run, as in an older "
                                "summary. Their noise is estimated from their samples, and from "
                                "how the total varied over time.",
                                without_blocks, pairs->len));
    if (swayed)
        add_note(notes, "Times of a millisecond or so follow the machine's other work, so small "
                        "changes in them are not called regressions. Give three runs a side, or "
                        "--noise, to have them judged.");
    if (json_array_size(judge->summaries[BEFORE]) + json_array_size(judge->summaries[AFTER]) == 2)
        add_note(notes, "One run a side shows only the noise within a run. Give several to take in "
                        "the noise between runs.");
    if (scheduled)
        add_note(notes, "Latency counts from the scheduled start, so it includes any time queued.");
    return notes;
}

/* "transaction checkout: p95 rose..." for each row with this outcome, those past a limit first. */
static json_t *sentences_for(const json_t *comparison, const char *outcome)
{
    static const char *const named_alone[] = {"total", "request", "capacity", NULL};
    json_t *sentences = json_array(), *row;
    size_t past = 0;
    for (EACH_IN(row, comparison, "rows")) {
        const char *kind = summary_text(row, "kind");
        bool alone = g_strv_contains(named_alone, kind);
        if (g_str_equal(summary_text(row, "outcome"), outcome))
            json_array_insert_new(
                sentences, summary_flag(row, "past_limit") ? past++ : json_array_size(sentences),
                json_sprintf("%s%s%s: %s", alone ? "" : kind, alone ? "" : " ",
                             summary_text(row, "name"), summary_text(row, "text")));
    }
    return sentences;
}

static json_t *first_untrusted(json_t *const runs[SIDES])
{
    const json_t *run;
    for (int side = 0; side < SIDES; side++) {
        for (size_t i = 0; (run = json_array_get(runs[side], i)); i++) {
            bool complete = summary_flag(run, "complete");
            if (!complete || summary_exit_status(run) == EXIT_INVALID)
                return json_sprintf("%s is of a run that %s%s%s", summary_text(run, "source"),
                                    complete ? "cannot be trusted" : "did not finish",
                                    complete && summary_has(run, "reason") ? ": " : "",
                                    complete ? summary_text(run, "reason") : "");
        }
    }
    return NULL;
}

static void set_verdict(json_t *comparison, const char *verdict, const char *headline, json_t *text)
{
    value_set(comparison, "verdict", json_string(verdict));
    value_set(comparison, "headline", json_string(headline));
    value_set(comparison, "text", text);
}

static size_t count_past_limit(const json_t *comparison)
{
    size_t count = 0;
    json_t *row;
    for (EACH_IN(row, comparison, "rows"))
        count += summary_flag(row, "past_limit");
    return count;
}

static void decide(json_t *self, json_t *const runs[SIDES], bool same_load,
                   const comparison_limits_t *limits)
{
    size_t rows = summary_length(self, "rows"), worse = summary_length(self, "regressions");
    size_t unclear = summary_length(self, "doubts"), past = count_past_limit(self);
    json_t *untrusted = first_untrusted(runs);
    if (untrusted)
        set_verdict(self, "invalid", "INVALID", untrusted);
    else if (worse > 0)
        set_verdict(self, "fail", limits->gates ? "FAIL" : "WORSE",
                    json_sprintf("%zu of %zu row%s got worse, beyond the limits and the noise",
                                 worse, rows, text_plural((gint64)rows)));
    else if (past > 0)
        set_verdict(self, "unclear", "CANNOT TELL",
                    json_sprintf("%zu of %zu row%s went past the limits, but that may be chance%s",
                                 past, rows, text_plural((gint64)rows),
                                 same_load ? "" : ", and the loads differ"));
    else if (!same_load)
        set_verdict(self, "unclear", "CANNOT TELL",
                    json_string("no regression was found, but the loads differ"));
    else if (unclear > 0)
        set_verdict(self, "unclear", "CANNOT TELL",
                    json_sprintf("no regression was found, but %zu of %zu row%s could hide one",
                                 unclear, rows, text_plural((gint64)rows)));
    else
        set_verdict(self, "pass", limits->gates ? "PASS" : "NO WORSE",
                    json_sprintf("nothing is more than %s%%%s%s worse",
                                 format_brief(limits->tolerance * 100).text,
                                 limits->noise > 0 ? " and " : "",
                                 limits->noise > 0 ? units_duration(limits->noise).text : ""));
}

json_t *comparison_make(json_t *before_summaries, json_t *after_summaries,
                        const comparison_limits_t *limits)
{
    json_t *const summaries[SIDES] = {before_summaries, after_summaries};
    g_autoptr(GPtrArray) pairs = pairs_match(summaries);
    judge_t judge;
    judge_init(&judge, summaries, pairs, limits);
    json_t *rows = json_array(), *differences = json_array();
    if (judge.searched)
        json_array_append_new(rows, searches_judge(summaries, limits));
    for (size_t i = 0; i < pairs->len; i++)
        json_array_append_new(rows, judge_pair(&judge, pairs->pdata[i]));
    json_t *const runs[SIDES] = {runs_describe(before_summaries), runs_describe(after_summaries)};
    bool same_load = runs_add_differences(differences, summaries, runs);

    json_t *self = json_pack("{si sn sn sn}", "format", 1, "verdict", "headline", "text");
    value_set(self, "limits",
              json_pack("{ss sf sf so sb}", "measure", limits->measure, "max_regression",
                        limits->tolerance, "max_failure_rise", limits->failure_rise, "noise_ms",
                        value_milliseconds(limits->noise), "allow_gone", limits->allows_gone));
    value_set(self, "before", runs[BEFORE]);
    value_set(self, "after", runs[AFTER]);
    value_set(self, "differences", differences);
    value_set(self, "notes", notes_on(&judge, pairs));
    value_set(self, "rows", rows);
    value_set(self, "regressions", sentences_for(self, "worse"));
    value_set(self, "doubts", sentences_for(self, "unclear"));
    value_set(self, "improvements", sentences_for(self, "better"));
    decide(self, runs, same_load, limits);
    return self;
}
