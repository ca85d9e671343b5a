#include "master/capacity/search.h"

#include <glib.h>
#include <math.h>

#define PRECISION 1.05
#define LEAST_RATE 1.0

enum {
    DESCENT = 4,
    VOTES = 2, /* that settle a bound */
    MAX_RECOVERIES = 5,
    MAX_REFINEMENTS = 32,
};

typedef struct {
    const search_range_t *range;
    const search_trial_t *trials;
    size_t count;
} history_t;

typedef struct {
    unsigned passes, misses;
    unsigned limited; /* of the misses */
    unsigned confirmed, refuted;
} tally_t;

static bool is_evidence(const search_trial_t *trial)
{
    return trial->kind != TRIAL_RECOVER && trial->result != TRIAL_VOID;
}

/* Too light a load may leave nothing to judge, which is no reason to try less. */
static bool was_too_light(const history_t *self, size_t index)
{
    for (size_t i = 0; i <= index; i++)
        if (self->trials[i].result != TRIAL_EMPTY || self->trials[i].kind != TRIAL_CLIMB)
            return false;
    return self->trials[index].load < self->range->max;
}

static tally_t tally_of(const history_t *self, double load)
{
    tally_t tally = {0};
    for (size_t i = 0; i < self->count; i++) {
        const search_trial_t *trial = &self->trials[i];
        if (trial->load != load || !is_evidence(trial) || was_too_light(self, i))
            continue;
        bool passed = trial->result == TRIAL_PASSED;
        *(passed ? &tally.passes : &tally.misses) += 1;
        tally.limited += trial->result == TRIAL_LIMITED;
        if (trial->kind == TRIAL_CONFIRM)
            *(passed ? &tally.confirmed : &tally.refuted) += 1;
    }
    return tally;
}

static bool falls(tally_t tally)
{
    return tally.misses > tally.passes || tally.refuted >= VOTES;
}

/* Also finds a load between the bounds whose trials are tied, or 0. */
static search_step_t find_bounds(const history_t *self, double *tied)
{
    search_step_t step = {0};
    for (size_t i = 0; i < self->count; i++) {
        double load = self->trials[i].load;
        if ((step.upper == 0 || load < step.upper) && falls(tally_of(self, load)))
            step.upper = load;
    }
    *tied = 0;
    for (size_t i = 0; i < self->count; i++) {
        double load = self->trials[i].load;
        tally_t tally = tally_of(self, load);
        if (tally.passes == 0 || (step.upper > 0 && load >= step.upper))
            continue;
        double *highest = tally.passes > tally.misses ? &step.lower : tied;
        *highest = fmax(*highest, load);
    }
    *tied = *tied > step.lower ? *tied : 0;
    return step;
}

/* To three digits, which people can read and type again. */
static double rounded(const history_t *self, double load)
{
    double digits = floor(log10(load)) - 2, scale = pow(10, fabs(digits));
    load = digits >= 0 ? round(load / scale) * scale : round(load * scale) / scale;
    return fmin(self->range->whole ? fmax(round(load), 1) : load, self->range->max);
}

static search_step_t try_load(search_step_t step, trial_kind_t kind, double load)
{
    step.kind = kind;
    step.load = load;
    return step;
}

static search_step_t end_as(search_step_t step, search_state_t state)
{
    step.state = state;
    return step;
}

static bool blames_generator(tally_t tally)
{
    return 2 * tally.limited > tally.misses;
}

static size_t count_of(const history_t *self, trial_result_t result)
{
    size_t count = 0;
    for (size_t i = 0; i < self->count; i++)
        count += self->trials[i].result == result;
    return count;
}

static search_step_t descend(const history_t *self, search_step_t step)
{
    double least = fmin(LEAST_RATE, self->range->first);
    bool has_passed = count_of(self, TRIAL_PASSED) > 0;
    if (!has_passed && self->trials[self->count - 1].result == TRIAL_EMPTY)
        return end_as(step, SEARCH_NO_DATA);
    if (step.upper > least)
        return try_load(step, TRIAL_DESCEND, fmax(rounded(self, step.upper / DESCENT), least));
    tally_t tally = tally_of(self, step.upper);
    if (tally.misses < VOTES)
        return try_load(step, TRIAL_REPEAT, step.upper);
    bool is_clear = !blames_generator(tally) && !has_passed;
    return end_as(step, is_clear ? SEARCH_BELOW_MINIMUM : SEARCH_INCONSISTENT);
}

static search_step_t climb(const history_t *self, search_step_t step)
{
    double highest = step.lower;
    for (size_t i = 0; i < self->count && was_too_light(self, i); i++)
        highest = fmax(highest, self->trials[i].load);
    return try_load(step, TRIAL_CLIMB,
                    highest > 0 ? fmin(2 * highest, self->range->max) : self->range->first);
}

static search_step_t narrow(const history_t *self, search_step_t step)
{
    double middle = rounded(self, sqrt(step.lower * step.upper));
    if (step.upper > step.lower * PRECISION && middle > step.lower && middle < step.upper)
        return try_load(step, TRIAL_BISECT, middle);
    tally_t above = tally_of(self, step.upper), below = tally_of(self, step.lower);
    if (above.misses < VOTES)
        return try_load(step, TRIAL_REPEAT, step.upper);
    if (below.passes < VOTES)
        return try_load(step, TRIAL_REPEAT, step.lower);
    if (!below.confirmed)
        return try_load(step, TRIAL_CONFIRM, step.lower);
    return end_as(step, blames_generator(above) ? SEARCH_AT_GENERATOR : SEARCH_FOUND);
}

static search_step_t choose(const history_t *self)
{
    double tied;
    search_step_t step = find_bounds(self, &tied);
    if (tied > 0)
        return try_load(step, TRIAL_REPEAT, tied);
    if (step.upper > 0)
        return (step.lower > 0 ? narrow : descend)(self, step);
    if (step.lower < self->range->max)
        return climb(self, step);
    return tally_of(self, step.lower).confirmed ? end_as(step, SEARCH_AT_MAX)
                                                : try_load(step, TRIAL_CONFIRM, step.lower);
}

/* A target may pass a recovery trial and still be the worse for the overload before it. */
static unsigned count_setbacks(const history_t *self, bool past_recoveries)
{
    unsigned setbacks = 0;
    for (size_t i = self->count; i-- > 0;) {
        const search_trial_t *trial = &self->trials[i];
        if (trial->result == TRIAL_PASSED && !(past_recoveries && trial->kind == TRIAL_RECOVER))
            break;
        setbacks += trial_is_setback(trial->result);
    }
    return setbacks;
}

/* A target that has recovered only in part passes a light load, so the load is near the bound. But
 * the bound may have passed by luck, so the last tries ask less. */
static search_step_t recover(const history_t *self, search_step_t step)
{
    unsigned attempt = count_setbacks(self, false);
    if (attempt > MAX_RECOVERIES)
        return end_as(step, self->trials[self->count - 1].result == TRIAL_LIMITED
                                ? SEARCH_AT_GENERATOR
                                : SEARCH_NOT_RECOVERED);
    double share = attempt + 2 <= MAX_RECOVERIES ? 0.9 : 0.75;
    return try_load(step, TRIAL_RECOVER, rounded(self, step.lower * share));
}

static bool awaits_recovery(const history_t *self)
{
    for (size_t i = self->count; i-- > 0;) {
        const search_trial_t *trial = &self->trials[i];
        if (trial->result != TRIAL_VOID)
            return trial_is_setback(trial->result);
    }
    return false;
}

search_step_t search_next(const search_range_t *range, const search_trial_t *trials, size_t count)
{
    const history_t self = {range, trials, count};
    search_step_t step = choose(&self);
    if (step.state != SEARCH_GOING)
        return step;
    size_t refinements = 0;
    for (size_t i = 0; i < count; i++)
        refinements += is_evidence(&trials[i]) && trials[i].kind > TRIAL_DESCEND;
    if (refinements >= MAX_REFINEMENTS)
        return end_as(step, SEARCH_INCONSISTENT);
    step.setbacks = count_setbacks(&self, true);
    return step.lower > 0 && awaits_recovery(&self) ? recover(&self, step) : step;
}
