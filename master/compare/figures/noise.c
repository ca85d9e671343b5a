#include "master/compare/figures/noise.h"

#include <math.h>
#include <stdlib.h>

/* For all rows together, in the direction of worse. */
#define FALSE_ALARMS 0.025
#define SUSTAINED_SHARE 0.25

/* Neighbouring spans share a queue, so their variance is taken over this many batches. */
enum { BATCHES = 10, FEW_SAMPLES = 20 };

/* With fewer samples in its tail, a side may have seen none of its slow ones by chance. */
enum { FEWEST_IN_TAIL = 10 };
enum { SPANS_IN_TAIL = 2 };

/* The spans that both sides have. Pairing them by time takes out the shape of the load. */
typedef struct {
    size_t count;
    double before[NOISE_MAX_SPANS], changes[NOISE_MAX_SPANS], variances[NOISE_MAX_SPANS];
    double shares[NOISE_MAX_SPANS]; /* they add up to 1 */
    double mean;
} paired_t;

void observed_add_run(observed_t *self, double figure, double variance, double samples)
{
    double step = figure - self->mean;
    self->mean += step / (double)++self->runs;
    self->squares += step * (figure - self->mean);
    self->sampling += variance;
    self->samples += samples;
}

/* The chance that |t| is under tan(angle) * sqrt(freedom), by its finite series. */
static double student_within(double angle, int freedom)
{
    bool odd = freedom % 2;
    double cosine = cos(angle), term = odd ? cosine : 1, sum = 0;
    for (int power = odd; power <= freedom - 2; power += 2) {
        sum += term;
        term *= cosine * cosine * (power + 1) / (power + 2);
    }
    return odd ? (angle + sin(angle) * sum) / G_PI_2 : sin(angle) * sum;
}

static double student_passed_with(double chance, int freedom)
{
    double low = 0, high = G_PI_2;
    for (int i = 0; i < 40; i++) {
        double middle = (low + high) / 2;
        *(student_within(middle, freedom) < 1 - 2 * chance ? &low : &high) = middle;
    }
    return tan(low) * sqrt(freedom);
}

void confidence_init(confidence_t *self, size_t rows)
{
    *self = (confidence_t){.chance = FALSE_ALARMS / (double)MAX(rows, 1)};
    for (int freedom = 1; freedom <= NOISE_MAX_FREEDOM; freedom++) {
        self->single[freedom] = student_passed_with(0.05, freedom);
        self->corrected[freedom] = student_passed_with(self->chance, freedom);
    }
}

static double critical(const double *table, double freedom)
{
    return table[(size_t)fmin(fmax(freedom, 1), NOISE_MAX_FREEDOM)];
}

/* Welch and Satterthwaite's rule. */
static spread_t sum_of(spread_t a, spread_t b)
{
    double variance = a.variance + b.variance;
    double doubt =
        pow(a.variance, 2) / fmax(a.freedom, 1) + pow(b.variance, 2) / fmax(b.freedom, 1);
    return (spread_t){variance, doubt > 0 ? variance * variance / doubt : NOISE_MAX_FREEDOM};
}

static spread_t excess_of(spread_t level, spread_t below)
{
    return (spread_t){fmax(level.variance - below.variance, 0), level.freedom};
}

/* A few samples may lie close by chance, so they count as no less scattered than the other side. */
static spread_t among_samples(const observed_t *side, const observed_t *other)
{
    double variance = side->sampling / pow((double)side->runs, 2);
    if (side->samples < FEW_SAMPLES)
        variance = fmax(variance, other->sampling / pow((double)other->runs, 2) * other->samples /
                                      side->samples);
    return (spread_t){variance, side->samples - 1};
}

static paired_t pair_spans(const observed_t sides[SIDES])
{
    paired_t paired = {0};
    double total = 0;
    for (size_t i = 0; i < NOISE_MAX_SPANS; i++) {
        double first = sides[BEFORE].weights[i], second = sides[AFTER].weights[i];
        if (first <= 0 || second <= 0)
            continue;
        paired.before[paired.count] = sides[BEFORE].spans[i];
        paired.changes[paired.count] = sides[AFTER].spans[i] - sides[BEFORE].spans[i];
        paired.variances[paired.count] =
            sides[BEFORE].span_variances[i] + sides[AFTER].span_variances[i];
        total += paired.shares[paired.count++] = first * second / (first + second);
    }
    for (size_t i = 0; i < paired.count; i++) {
        paired.shares[i] /= total;
        paired.mean += paired.shares[i] * paired.changes[i];
    }
    return paired;
}

static spread_t among_spans(const paired_t *paired)
{
    size_t batches = MIN(paired->count, BATCHES);
    double residuals[BATCHES] = {0}, shares[BATCHES] = {0}, squares = 0, concentration = 0;
    for (size_t i = 0; i < paired->count; i++) {
        size_t batch = i * batches / paired->count;
        residuals[batch] += paired->shares[i] * (paired->changes[i] - paired->mean);
        shares[batch] += paired->shares[i];
    }
    for (size_t i = 0; i < batches; i++) {
        squares += pow(residuals[i], 2);
        concentration += pow(shares[i], 2);
    }
    return (spread_t){squares / fmax(1 - concentration, 0.1), round(1 / concentration) - 1};
}

static spread_t among_runs(const observed_t sides[SIDES])
{
    double first = (double)sides[BEFORE].runs, second = (double)sides[AFTER].runs;
    double freedom = first + second - 2, squares = sides[BEFORE].squares + sides[AFTER].squares;
    return (spread_t){freedom > 0 ? squares / freedom * (1 / first + 1 / second) : 0, freedom};
}

static int ascending(const void *a, const void *b)
{
    return (*(const double *)a > *(const double *)b) - (*(const double *)a < *(const double *)b);
}

/* The variance of the earlier side's steps from one span to the next. The largest quarter is left
 * out, since stages make steps by design. */
static double usual_step(const paired_t *paired)
{
    const double trimmed_mean_of_normal = 0.515;
    double steps[NOISE_MAX_SPANS], sum = 0;
    size_t count = paired->count - 1, kept = count - count / 4;
    for (size_t i = 0; i < count; i++)
        steps[i] = fabs(paired->before[i + 1] - paired->before[i]);
    qsort(steps, count, sizeof *steps, ascending);
    for (size_t i = 0; i < kept; i++)
        sum += steps[i];
    return pow(sum / (double)kept / trimmed_mean_of_normal, 2);
}

/* The variance of a span's change, from the spans in which the later side did better. Chance would
 * make as many worse, and a regression adds none. */
static double among_gains(const paired_t *paired)
{
    double variance = 0;
    for (size_t i = 0; i < paired->count; i++)
        variance += 2 * paired->shares[i] * pow(fmin(paired->changes[i], 0), 2);
    return variance;
}

/* A tail may lie in a span or two, where an average is spread over all. */
static spread_t among_earlier_spans(const paired_t *paired, bool is_of_tail)
{
    double variance = fmax(usual_step(paired), among_gains(paired));
    size_t spans = is_of_tail ? SPANS_IN_TAIL : MIN(paired->count, BATCHES);
    return (spread_t){variance / (double)spans, (double)paired->count - 1};
}

static spread_t among_earlier_samples(const observed_t sides[SIDES])
{
    spread_t spread = among_samples(&sides[BEFORE], &sides[AFTER]);
    spread.variance *= 1 + sides[BEFORE].samples / sides[AFTER].samples;
    return spread;
}

/* Whether the spans from `first` on are past the margin for long enough, and most of them by more
 * than chance. */
static bool is_sustained_from(const paired_t *paired, size_t first, double usual,
                              double between_runs, double margin, double t)
{
    double spans = 0, share = 0, beyond_chance = 0;
    for (size_t i = first; i < paired->count && paired->changes[i] > margin; i++) {
        /* Several spans must agree, which at least halves the variance of one. */
        double variance = fmax(usual, paired->variances[i]) / 2 + between_runs;
        beyond_chance += paired->changes[i] > margin + t * sqrt(variance);
        spans++;
        share += paired->shares[i];
        if (beyond_chance >= NOISE_MIN_SPANS && beyond_chance > spans / 2 &&
            fmax(share, spans / (double)paired->count) >= SUSTAINED_SHARE)
            return true;
    }
    return false;
}

/* A target that gives way for part of a run makes that run noisy, which must not excuse it. So its
 * spans are also held against the earlier side's noise alone. */
static bool is_sustained(const paired_t *paired, double between_runs, double margin,
                         const confidence_t *confidence)
{
    double usual = usual_step(paired);
    double t = critical(confidence->corrected, (double)paired->count - 1);
    for (size_t first = 0; first < paired->count; first++)
        if (is_sustained_from(paired, first, usual, between_runs, margin, t))
            return true;
    return false;
}

static void set_interval(estimate_t *self, double least, double most, spread_t noise,
                         const confidence_t *confidence)
{
    double single = critical(confidence->single, noise.freedom) * sqrt(noise.variance);
    double corrected = critical(confidence->corrected, noise.freedom) * sqrt(noise.variance);
    self->low = least - single;
    self->high = most + single;
    self->sure_low = least - corrected;
    self->sure_high = most + corrected;
}

static bool has_enough_in_tail(const observed_t *side)
{
    return side->tail == 0 || side->samples * side->tail >= FEWEST_IN_TAIL;
}

estimate_t noise_estimate(const observed_t sides[SIDES], over_time_t otherwise, double margin,
                          const confidence_t *confidence)
{
    spread_t sampling = sum_of(among_samples(&sides[BEFORE], &sides[AFTER]),
                               among_samples(&sides[AFTER], &sides[BEFORE]));
    spread_t earlier_sampling = among_earlier_samples(sides);
    paired_t paired = pair_spans(sides);
    estimate_t self = {.has_spans = paired.count >= NOISE_MIN_SPANS, .over_time = otherwise};
    if (self.has_spans)
        self.over_time = (over_time_t){
            excess_of(among_spans(&paired), sampling),
            excess_of(among_earlier_spans(&paired, sides[BEFORE].tail > 0), earlier_sampling)};
    spread_t within = sum_of(sampling, self.over_time.of_both);
    spread_t between = excess_of(among_runs(sides), within);
    self.is_sustained =
        self.has_spans && is_sustained(&paired, between.variance, margin, confidence);

    /* The whole run's figure may rest on one moment, so the interval covers the spans' mean too. */
    double change = sides[AFTER].mean - sides[BEFORE].mean;
    double typical = self.has_spans ? paired.mean : change;
    set_interval(&self, fmin(change, typical), fmax(change, typical), sum_of(within, between),
                 confidence);
    if (self.sure_low > 0 || !has_enough_in_tail(&sides[BEFORE]) ||
        !has_enough_in_tail(&sides[AFTER]))
        return self;

    /* A stall or an outage makes its own run noisy, which must not excuse it. */
    estimate_t by_earlier = self;
    within = sum_of(earlier_sampling, self.over_time.of_earlier);
    set_interval(&by_earlier, change, change, sum_of(within, excess_of(among_runs(sides), within)),
                 confidence);
    return by_earlier.sure_low > margin ? by_earlier : self;
}
