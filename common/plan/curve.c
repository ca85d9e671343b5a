#include "common/plan/curve.h"

#include <glib.h>
#include <math.h>
#include <stdbool.h>

/* Levels such as 0.1 have no exact binary form. What should be a whole number is made one again,
 * or the excess would count as one more seat or arrival. */
static double snapped(double value)
{
    double whole = rint(value);
    return fabs(value - whole) <= 1e-12 * whole ? whole : value;
}

static double span(const curve_point_t *from)
{
    return (double)(from[1].at - from->at);
}

static double area_after(const curve_point_t *from, usec_t at, double level)
{
    return snapped(from->area + (from->level + level) * (double)(at - from->at) / (2 * SECOND));
}

void curve_add(curve_t *self, usec_t at, double level)
{
    double area = self->count > 0 ? area_after(&self->points[self->count - 1], at, level) : 0;
    self->points = g_renew(curve_point_t, self->points, self->count + 1);
    self->points[self->count++] = (curve_point_t){at, level, area};
}

void curve_append(curve_t *self, const curve_t *other, usec_t shift)
{
    for (size_t i = 0; i < other->count; i++)
        curve_add(self, other->points[i].at + shift, other->points[i].level);
}

void curve_clear(curve_t *self)
{
    g_free(self->points);
    *self = (curve_t){0};
}

static bool is_last(const curve_t *self, const curve_point_t *point)
{
    return point == &self->points[self->count - 1];
}

/* The last point that is no later than `at` and has no more than `area` behind it, or NULL. */
static const curve_point_t *last_point_within(const curve_t *self, usec_t at, double area)
{
    size_t low = 0;
    for (size_t high = self->count; low < high;) {
        size_t middle = low + (high - low) / 2;
        if (self->points[middle].at <= at && self->points[middle].area <= area)
            low = middle + 1;
        else
            high = middle;
    }
    return low > 0 ? &self->points[low - 1] : NULL;
}

static const curve_point_t *point_before(const curve_t *self, usec_t at)
{
    return last_point_within(self, at, INFINITY);
}

static double level_after(const curve_t *self, const curve_point_t *from, usec_t at)
{
    if (is_last(self, from))
        return from->level;
    return from->level + (from[1].level - from->level) * (double)(at - from->at) / span(from);
}

double curve_level(const curve_t *self, usec_t at)
{
    const curve_point_t *from = point_before(self, at);
    return from ? level_after(self, from, at) : 0;
}

void curve_retarget(curve_t *self, usec_t since, usec_t at, double level, usec_t span)
{
    curve_t changed = {0};
    for (size_t i = 0; i < self->count && self->points[i].at < at; i++) {
        if (i + 1 == self->count || self->points[i + 1].at > since)
            curve_add(&changed, self->points[i].at, self->points[i].level);
    }
    curve_add(&changed, at, curve_level(self, at));
    curve_add(&changed, at + span, level);
    curve_clear(self);
    *self = changed;
}

double curve_peak(const curve_t *self)
{
    double peak = 0;
    for (size_t i = 0; i < self->count; i++)
        peak = MAX(peak, self->points[i].level);
    return peak;
}

static int64_t seats_at_rest(const curve_point_t *point)
{
    return (int64_t)ceil(snapped(point->level));
}

/* Seats taken (above 0) or given up (below 0) between this point and the next. */
static int64_t seats_moved(const curve_point_t *from)
{
    return seats_at_rest(from + 1) - seats_at_rest(from);
}

/* When the nth (from 0) of those seats moves. Both seat functions rest on this alone, so they
 * agree whatever the rounding. */
static usec_t time_of_move(const curve_point_t *from, int64_t nth)
{
    int64_t seat =
        seats_moved(from) > 0 ? seats_at_rest(from) + nth : seats_at_rest(from) - 1 - nth;
    double offset = ((double)seat - from->level) * span(from) / (from[1].level - from->level);
    return from->at + llround(CLAMP(offset, 0, span(from)));
}

static int64_t moves_made(const curve_point_t *from, usec_t at)
{
    int64_t low = 0;
    for (int64_t high = llabs(seats_moved(from)); low < high;) {
        int64_t middle = low + (high - low) / 2;
        if (time_of_move(from, middle) <= at)
            low = middle + 1;
        else
            high = middle;
    }
    return low;
}

int64_t curve_seats(const curve_t *self, usec_t at)
{
    const curve_point_t *from = point_before(self, at);
    if (!from)
        return 0;
    if (is_last(self, from))
        return seats_at_rest(from);
    int64_t moves = moves_made(from, at);
    return seats_at_rest(from) + (seats_moved(from) > 0 ? moves : -moves);
}

/* The next move of a seat, or else the next point. */
static usec_t next_event(const curve_t *self, usec_t after)
{
    const curve_point_t *from = point_before(self, after);
    if (!from)
        return self->count > 0 ? self->points[0].at : NEVER;
    if (is_last(self, from))
        return NEVER;
    int64_t moves = moves_made(from, after);
    return moves < llabs(seats_moved(from)) ? time_of_move(from, moves) : from[1].at;
}

usec_t curve_next_seat_change(const curve_t *self, usec_t after)
{
    int64_t seats = curve_seats(self, after);
    usec_t at = next_event(self, after);
    while (at < NEVER && curve_seats(self, at) == seats)
        at = next_event(self, at);
    return MIN(at, NEVER);
}

double curve_area(const curve_t *self, usec_t at)
{
    const curve_point_t *from = point_before(self, at);
    return from ? area_after(from, at, level_after(self, from, at)) : 0;
}

usec_t curve_time_of_area(const curve_t *self, double area)
{
    const curve_point_t *from = last_point_within(self, INT64_MAX, MAX(area, 0));
    if (!from || (is_last(self, from) && from->level <= 0))
        return NEVER;
    double rest = area - from->area;
    if (rest <= 0)
        return from->at;

    /* This form of the quadratic's root stays accurate as the slope nears 0. */
    double slope = is_last(self, from) ? 0 : (from[1].level - from->level) * SECOND / span(from);
    double level_then = sqrt(fmax(from->level * from->level + 2 * slope * rest, 0));
    double offset = 2 * SECOND * rest / (from->level + level_then);
    usec_t latest = is_last(self, from) ? NEVER : from[1].at;
    return offset < (double)(latest - from->at) ? from->at + llround(offset) : latest;
}
