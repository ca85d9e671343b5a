#include "master/capacity/conclusion.h"

#include <math.h>

#include "common/plan/search.h"
#include "master/summary/values.h"

static units_text_t load_text(const conclusion_t *self, double load)
{
    return search_load_text(self->plan->search.group->open, load);
}

static bool did_not_pass(const trial_record_t *record)
{
    return record->trial.result != TRIAL_PASSED && record->trial.result != TRIAL_VOID;
}

/* The latest trial that says what ended the search, or what the upper bound rests on; or NULL. */
static const trial_record_t *telling_trial(const conclusion_t *self)
{
    search_state_t state = self->step.state;
    const search_trial_t *last = self->count > 0 ? &self->records[self->count - 1].trial : NULL;
    bool gave_up = state != SEARCH_GOING && last && last->kind == TRIAL_RECOVER;
    bool is_of_bound = !gave_up && state != SEARCH_NO_DATA;
    for (size_t i = self->count; i-- > 0;) {
        const trial_record_t *record = &self->records[i];
        bool limited = record->trial.result == TRIAL_LIMITED;
        if (did_not_pass(record) && (!is_of_bound || record->trial.load == self->step.upper) &&
            (state != SEARCH_FOUND || !limited) && (state != SEARCH_AT_GENERATOR || limited))
            return record;
    }
    return NULL;
}

static const char *outcome_of(const conclusion_t *self)
{
    static const char *const names[] = {
        [SEARCH_FOUND] = "found",
        [SEARCH_AT_MAX] = "at_least",
        [SEARCH_AT_GENERATOR] = "at_least",
        [SEARCH_BELOW_MINIMUM] = "below_minimum",
        [SEARCH_NOT_RECOVERED] = "unstable",
        [SEARCH_INCONSISTENT] = "unstable",
        [SEARCH_NO_DATA] = "unstable",
    };
    return self->stopped ? "stopped" : names[self->step.state];
}

static char *begin_sentence(const conclusion_t *self)
{
    units_text_t lower = load_text(self, self->step.lower);
    switch (self->step.state) {
    case SEARCH_FOUND:
        return g_strdup_printf("holds %s", lower.text);
    case SEARCH_AT_MAX:
        return g_strdup_printf("holds at least %s, which is --max", lower.text);
    case SEARCH_AT_GENERATOR:
        return g_strdup_printf("holds at least %s", lower.text);
    case SEARCH_BELOW_MINIMUM:
        return g_strdup("holds no load");
    case SEARCH_NOT_RECOVERED:
        return g_strdup_printf("held %s, but did not recover from more", lower.text);
    case SEARCH_NO_DATA:
        return g_strdup("cannot tell");
    case SEARCH_INCONSISTENT:
        return self->step.lower > 0
                   ? g_strdup_printf("held %s, but trials of one load keep disagreeing", lower.text)
                   : g_strdup("cannot tell");
    default:
        if (self->step.lower == 0)
            return g_strdup(self->stopped ? "stopped before any load had passed"
                                          : "no load has passed yet");
        return g_strdup_printf(self->stopped ? "stopped early, having held %s" : "holds %s so far",
                               lower.text);
    }
}

/* Whether the last trial to be judged was a missed recovery. */
static bool was_down(const conclusion_t *self)
{
    for (size_t i = self->count; i-- > 0;) {
        const search_trial_t *trial = &self->records[i].trial;
        if (trial->result != TRIAL_VOID)
            return trial->kind == TRIAL_RECOVER && trial->result == TRIAL_MISSED;
    }
    return false;
}

void conclusion_describe(const conclusion_t *self, json_t *capacity)
{
    const search_step_t *step = &self->step;
    const trial_record_t *telling = telling_trial(self);
    g_autoptr(GString) text = g_string_new(NULL);
    g_autofree char *beginning = begin_sentence(self);
    g_string_append(text, beginning);
    if (telling)
        g_string_append_printf(text, "; at %s, %s", load_text(self, telling->trial.load).text,
                               telling->judgement.reason);
    if (self->stopped && was_down(self))
        g_string_append(text, "; it had not recovered since");
    const char *limit = telling ? telling->judgement.limit : NULL;
    value_set(capacity, "outcome", value_text_or_null(outcome_of(self)));
    value_set_number(capacity, "lower", step->lower > 0 ? step->lower : NAN);
    value_set_number(capacity, "upper", step->upper > 0 ? step->upper : NAN);
    value_set(capacity, "limit",
              value_text_or_null(step->state == SEARCH_AT_MAX ? "--max" : limit));
    value_set(capacity, "text", json_string(text->str));
}

/* The latest trial that passed at the highest load within the bound, or with no bound the latest of
 * all, among those that have a reading of that threshold. */
static const trial_record_t *deciding_trial(const conclusion_t *self, size_t threshold)
{
    const trial_record_t *chosen = NULL;
    double lower = self->step.lower;
    for (const trial_record_t *record = self->records; record < self->records + self->count;
         record++) {
        const search_trial_t *trial = &record->trial;
        if (!record->readings[threshold].known || trial->result == TRIAL_VOID)
            continue;
        if (lower == 0 || (trial->result == TRIAL_PASSED && trial->load <= lower &&
                           (!chosen || trial->load >= chosen->trial.load)))
            chosen = record;
    }
    return chosen;
}

static void amend(json_t *json, double value, const char *text, bool passed)
{
    value_set_number(json, "value", value);
    value_set(json, "value_text", value_text_or_null(text));
    value_set(json, "passed", json_boolean(passed));
    value_set(json, "worst_window_s", json_null());
    value_set(json, "slowest", json_null());
    value_set(json, "missed", json_array());
}

static void amend_capacity(const conclusion_t *self, const threshold_t *threshold, json_t *json)
{
    const search_step_t *step = &self->step;
    bool known = step->lower > 0 || step->state == SEARCH_BELOW_MINIMUM;
    bool exact = step->state == SEARCH_FOUND || step->state == SEARCH_BELOW_MINIMUM;
    bool holds = known && threshold_holds(threshold, step->lower);
    g_autofree char *text =
        g_strconcat(!exact && holds ? "at least " : "", load_text(self, step->lower).text,
                    !exact && !holds ? ", the most that was shown" : "", NULL);
    amend(json, known ? step->lower : NAN, known ? text : "no data", holds);
    value_set(json, "unit", json_string(self->plan->search.group->open ? "per_s" : "count"));
}

void conclusion_amend_thresholds(const conclusion_t *self, json_t *thresholds)
{
    for (size_t i = 0; i < self->plan->threshold_count; i++) {
        json_t *json = json_array_get(thresholds, i);
        const trial_record_t *record = deciding_trial(self, i);
        value_set(json, "aborted", json_false());
        if (self->plan->thresholds[i].measure == MEASURE_CAPACITY) {
            amend_capacity(self, &self->plan->thresholds[i], json);
        } else if (record) {
            const threshold_reading_t *reading = &record->readings[i];
            g_autofree char *text = g_strdup_printf("%s at %s", reading->text,
                                                    load_text(self, record->trial.load).text);
            amend(json, reading->value, text, reading->holds);
        }
    }
}
