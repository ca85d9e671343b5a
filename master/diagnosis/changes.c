#include "master/diagnosis/changes.h"

#include <math.h>

#include "common/stats/median.h"

#define LEAST_RATIO 2.0
#define LEAST_RISE_MS 10.0

/* The t that it takes between spans that were given, and between those that were searched for. */
#define GIVEN_T 4.5
#define SEARCHED_T 8.0
/* A step is this many times the spread on either side of it. A queue's wandering is not. */
#define LEAST_STEP 3.5
/* How often chance may order the slices of any of the trends as neatly. */
#define CHANCE 0.005
/* The standard deviation of a normal distribution, in median deviations. */
#define DEVIATION 1.48

/* Until slices say otherwise, replies are taken to vary by as much as their mean. */
enum { PRIOR_SLICES = 2 };
enum { LEAST_REPLIES = 15, LEAST_STEP_SLICES = 3, SEARCH_ROUNDS = 3 };

static double mean_of(trend_slice_t slice)
{
    return fmax((double)slice.sum_ms / (double)slice.count, 0.001);
}

static double least_of(trend_slice_t slice)
{
    return slice.min_ms;
}

static double median(const trend_t *trend, interval_t span, double (*value_of)(trend_slice_t))
{
    g_autofree double *values = g_new(double, trend->slices->len + 1);
    size_t count = 0;
    for (size_t i = span.from; i < span.until; i++)
        if (trend_at(trend, i).count > 0)
            values[count++] = value_of(trend_at(trend, i));
    return median_of(values, count);
}

double trend_typical_ms(const trend_t *trend, interval_t span)
{
    return median(trend, span, mean_of);
}

double trend_typical_least_ms(const trend_t *trend, interval_t span)
{
    return median(trend, span, least_of);
}

bool is_much_slower(double quick_ms, double slow_ms)
{
    return slow_ms >= quick_ms * LEAST_RATIO && slow_ms >= quick_ms + LEAST_RISE_MS;
}

typedef struct {
    size_t slice;
    double replies, value;
} point_t;

static size_t read_points(const trend_t *trend, interval_t span, point_t *points)
{
    size_t count = 0;
    for (size_t i = span.from; i < span.until; i++) {
        trend_slice_t slice = trend_at(trend, i);
        if (slice.count > 0)
            points[count++] = (point_t){i, slice.count, log(mean_of(slice))};
    }
    return count;
}

/* Points in two sides, the second of which is one span of them. It goes by medians, so that a
 * short spike hides nothing. */
typedef struct {
    double count[2], centre[2];
    double step, spread, t;
    double correlation; /* of neighbours, within the sides */
} contrast_t;

static bool is_in(interval_t span, size_t index)
{
    return index >= span.from && index < span.until;
}

static double correlation_of(const contrast_t *self, const point_t *points, size_t count,
                             interval_t slow)
{
    double squares = PRIOR_SLICES * self->spread * self->spread, products = 0, previous = 0;
    for (size_t i = 0; i < count; i++) {
        double residual = points[i].value - self->centre[is_in(slow, i)];
        residual = CLAMP(residual, -2 * self->spread, 2 * self->spread);
        squares += residual * residual;
        products += residual * previous;
        previous = residual;
    }
    return fmax(products / squares, 0);
}

/* Neither side may be empty. */
static contrast_t contrast(const point_t *points, size_t count, interval_t slow)
{
    contrast_t self = {0};
    g_autofree double *values = g_new(double, count);
    for (int side = 0; side < 2; side++) {
        size_t taken = 0;
        for (size_t i = 0; i < count; i++)
            if (is_in(slow, i) == side)
                values[taken++] = points[i].value;
        self.count[side] = (double)taken;
        self.centre[side] = median_of(values, taken);
    }
    double prior = 0, free_count = (double)count - 2;
    for (size_t i = 0; i < count; i++) {
        values[i] = fabs(points[i].value - self.centre[is_in(slow, i)]);
        prior += PRIOR_SLICES / points[i].replies / (double)count;
    }
    double deviation = DEVIATION * median_of(values, count);
    self.step = self.centre[true] - self.centre[false];
    self.spread =
        sqrt((deviation * deviation * (double)count + prior) / (free_count + PRIOR_SLICES));
    self.t = self.step / (self.spread * sqrt(1 / self.count[false] + 1 / self.count[true]));
    self.correlation = correlation_of(&self, points, count, slow);
    return self;
}

static bool matters(const contrast_t *self)
{
    return is_much_slower(exp(self->centre[false]), exp(self->centre[true]));
}

bool trend_is_slower_in(const trend_t *trend, interval_t quick, interval_t slow)
{
    g_autofree point_t *points = g_new(point_t, 2 * (size_t)trend->slices->len + 1);
    size_t first = read_points(trend, quick, points);
    size_t count = first + read_points(trend, slow, points + first);
    double replies[2] = {0};
    for (size_t i = 0; i < count; i++)
        replies[i >= first] += points[i].replies;
    if (fmin(replies[0], replies[1]) < LEAST_REPLIES || count < 4)
        return false;
    contrast_t sides = contrast(points, count, (interval_t){first, count});
    return matters(&sides) && sides.t >= GIVEN_T;
}

/* The run of points that lies furthest above the level, in sum. None counts for much. */
static interval_t highest_run(const point_t *points, size_t count, double level)
{
    interval_t best = {0};
    double best_sum = 0, sum = 0;
    for (size_t from = 0, i = 0; i < count; i++) {
        sum += CLAMP(points[i].value - level, -G_LN2, G_LN2);
        if (sum <= 0) {
            sum = 0;
            from = i + 1;
        } else if (sum > best_sum) {
            best_sum = sum;
            best = (interval_t){from, i + 1};
        }
    }
    return best;
}

/* Halfway between the means of the sides; the mean of all if the span is empty. */
static double level_between(const point_t *points, size_t count, interval_t slow)
{
    double sums[2] = {0}, inside = (double)(slow.until - slow.from);
    for (size_t i = 0; i < count; i++)
        sums[is_in(slow, i)] += points[i].value;
    double outside = sums[false] / fmax((double)count - inside, 1);
    return inside > 0 ? (outside + sums[true] / inside) / 2 : outside;
}

static double log_choices(double first, double second)
{
    int sign;
    return lgamma_r(first + second + 1, &sign) - lgamma_r(first + 1, &sign) -
           lgamma_r(second + 1, &sign);
}

/* Replies of two speeds, as from a cache, have no spread within either, and among many names some
 * will fall into order. This is Fisher's test, in which a slice of many replies counts as more. */
static bool may_be_chance(const point_t *points, size_t count, interval_t slow, double level,
                          size_t trend_count)
{
    double cells[2][2] = {0}; /* by side, and by whether it is above the level */
    bool is_at_edge = slow.from == 0 || slow.until == count;
    for (size_t i = 0; i < count; i++)
        cells[is_in(slow, i)][points[i].value > level] += CLAMP(points[i].replies / 10, 1, 2);
    double log_chance = log_choices(cells[0][0], cells[0][1]) +
                        log_choices(cells[1][0], cells[1][1]) -
                        log_choices(cells[0][0] + cells[1][0], cells[0][1] + cells[1][1]);
    double places = (is_at_edge ? 2 : (double)count) * (1 + cells[0][1] + cells[1][0]);
    return log_chance + log(places * (double)trend_count) > log(CHANCE);
}

static bool is_step(const point_t *points, size_t count, interval_t slow)
{
    contrast_t sides = contrast(points, count, slow);
    double independence = sqrt((1 - sides.correlation) / (1 + sides.correlation));
    return matters(&sides) && sides.step >= LEAST_STEP * sides.spread &&
           sides.t * independence >= SEARCHED_T;
}

bool change_find(change_t *self, const trend_t *trend, size_t slice_count, size_t trend_count)
{
    g_autofree point_t *points = g_new(point_t, trend->slices->len + 1);
    size_t count = read_points(trend, (interval_t){0, slice_count}, points);
    interval_t slow = {0};
    for (int round = 0; round < SEARCH_ROUNDS; round++)
        slow = highest_run(points, count, level_between(points, count, slow));
    size_t inside = slow.until - slow.from;
    if (MIN(inside, count - inside) < LEAST_STEP_SLICES ||
        may_be_chance(points, count, slow, level_between(points, count, slow), trend_count) ||
        !is_step(points, count, slow))
        return false;
    *self = (change_t){.trend = trend, .began = slow.from > 0, .ended = slow.until < count};
    self->slow =
        (interval_t){points[slow.from].slice, self->ended ? points[slow.until].slice : slice_count};
    self->slow_ms = trend_typical_ms(trend, self->slow);
    self->quick_ms =
        trend_typical_ms(trend, self->began ? (interval_t){0, self->slow.from}
                                            : (interval_t){self->slow.until, slice_count});
    return is_much_slower(self->quick_ms, self->slow_ms);
}
