#include "master/load/shortfall_meter.h"

#include <math.h>

typedef struct {
    int64_t seat;
    usec_t at;
} loss_t;

/* A stretch over which the level moves in a straight line. */
typedef struct {
    usec_t from, until;
    double first, last;
} line_t;

static int64_t lost_count(const shortfall_meter_t *self)
{
    return self->lost ? self->lost->len : 0;
}

void shortfall_meter_clear(shortfall_meter_t *self)
{
    g_clear_pointer(&self->lost, g_array_unref);
}

void shortfall_meter_lose(shortfall_meter_t *self, const plan_group_t *group, int64_t seat,
                          int64_t iterations, usec_t at)
{
    if (!self->lost)
        self->lost = g_array_new(FALSE, FALSE, sizeof(loss_t));
    g_array_append_vals(self->lost, &(loss_t){seat, at}, 1);
    self->loops_left += (double)MAX(group->loops - iterations, 0);
}

/* The area under the seats that are taken, as the level rises from 0 to `level`. */
static double seats_integral(double level)
{
    double whole = floor(level);
    return (whole + 1) * (level - whole / 2);
}

static double user_time(line_t line)
{
    double rise = line.last - line.first;
    double seats = fabs(rise) < 1e-6
                       ? ceil(line.first)
                       : (seats_integral(line.last) - seats_integral(line.first)) / rise;
    return seats * clock_seconds(line.until - line.from);
}

/* How long the seat should have been taken, and was not. */
static double time_empty(line_t line, loss_t loss)
{
    double from = (double)line.from, until = (double)line.until, seat = (double)loss.seat;
    if (fmax(line.first, line.last) <= seat)
        return 0;
    if (fmin(line.first, line.last) < seat) {
        double crossing = from + (until - from) * (seat - line.first) / (line.last - line.first);
        *(line.first < seat ? &from : &until) = crossing;
    }
    return fmax(until - fmax(from, (double)loss.at), 0) / SECOND;
}

static load_span_t measure_users(const shortfall_meter_t *self, const curve_t *curve, usec_t from,
                                 usec_t until)
{
    load_span_t span = {0};
    for (size_t i = 0; i < curve->count && curve->points[i].at < until; i++) {
        const curve_point_t *start = &curve->points[i];
        bool is_last = i + 1 == curve->count;
        line_t line = {MAX(from, start->at), is_last ? until : MIN(until, start[1].at), 0, 0};
        if (line.from >= line.until)
            continue;
        double slope =
            is_last ? 0 : (start[1].level - start->level) / (double)(start[1].at - start->at);
        line.first = start->level + slope * (double)(line.from - start->at);
        line.last = start->level + slope * (double)(line.until - start->at);
        span.planned += user_time(line);
        for (int64_t j = 0; j < lost_count(self); j++)
            span.missing += time_empty(line, g_array_index(self->lost, loss_t, j));
    }
    return span;
}

/* Under a rate, other users stand in for lost ones, and an arrival that finds none is dropped. */
static load_span_t measure(const shortfall_meter_t *self, const plan_group_t *group,
                           const curve_t *curve, usec_t from, usec_t until)
{
    if (from >= until)
        return (load_span_t){0};
    if (!group->open)
        return measure_users(self, curve, from, until);
    return (load_span_t){.planned = curve_area(curve, until) - curve_area(curve, from)};
}

void shortfall_meter_count(shortfall_meter_t *self, const plan_group_t *group, const curve_t *curve,
                           usec_t measured_from, usec_t from, usec_t until)
{
    if (measured_from != self->measured_from)
        self->counted = (load_span_t){0};
    self->measured_from = measured_from;
    load_span_t span = measure(self, group, curve, MAX(from, measured_from), until);
    self->counted.planned += span.planned;
    self->counted.missing += span.missing;
}

static double share_lost(const shortfall_meter_t *self)
{
    return (double)lost_count(self) / (double)MAX(self->users, 1);
}

void shortfall_meter_count_rest(shortfall_meter_t *self, const plan_group_t *group,
                                const curve_t *curve, usec_t from, usec_t until)
{
    self->rest_is_endless = until >= NEVER;
    if (!self->rest_is_endless)
        self->rest = measure(self, group, curve, from, until);
    if (group->open)
        self->rest.missing = self->rest.planned * share_lost(self);
}

static double share_of(double missing, double planned)
{
    return planned > 0 ? CLAMP(missing / planned, 0, 1) : 0;
}

static double share_left(double limit, int64_t done)
{
    return limit > 0 ? share_of(limit - (double)done, limit) : 1;
}

void shortfall_meter_read(const shortfall_meter_t *self, const plan_group_t *group,
                          int64_t iterations, shortfall_t *result)
{
    double planned = self->counted.planned + self->rest.planned;
    result->users = self->users;
    result->lost = lost_count(self);
    result->user_time = 0;
    result->time_so_far = group->open ? 0 : self->counted.planned;
    result->work_left = fmin(share_left((double)group->iterations, iterations),
                             share_left((double)group->loops * (double)self->users, iterations));
    result->share = self->rest_is_endless
                        ? fmin(share_lost(self), 1)
                        : share_of(self->counted.missing + self->rest.missing, planned);
    /* A group ends at the first of its limits, so no more is missing than by either. */
    if (group->loops > 0)
        result->share = fmin(
            result->share, share_of(self->loops_left, (double)group->loops * (double)self->users));
    else if (group->iterations > 0)
        result->share = fmax(share_of(self->counted.missing, self->counted.planned),
                             fmin(result->share, share_of((double)(group->iterations - iterations),
                                                          (double)group->iterations)));
    else if (!group->open && !self->rest_is_endless)
        result->user_time = planned;
}
