#include "worker/run/arrivals.h"

#include <math.h>

#include "common/base/rng.h"

/* Fewer overdue Poisson arrivals than this are drawn one by one. A leap stays short of its goal by
 * more than draw_area can ever be off. */
enum { LEAST_POISSON_LEAP = 100000, SAFE_DEVIATIONS = 9 };

/* The schedule between two orders. Arrivals are placed by the area under the rate: at whole
 * numbers, or exponentially far apart. */
typedef struct {
    curve_t rate;
    usec_t from;
    int64_t lane, lanes, cycle;
    int64_t place; /* of the next arrival, within the cycle */
    rng_t rng;
    double area;
    usec_t due;
} stretch_t;

struct arrivals {
    bool poisson;
    uint64_t seed;
    GQueue stretches;
    usec_t last_due;
};

static void free_stretch(void *stretch)
{
    curve_clear(&((stretch_t *)stretch)->rate);
    g_free(stretch);
}

arrivals_t *arrivals_new(bool poisson, uint64_t seed)
{
    arrivals_t *self = g_new(arrivals_t, 1);
    *self = (arrivals_t){.poisson = poisson, .seed = seed, .last_due = -1};
    return self;
}

void arrivals_destroy(arrivals_t **self)
{
    if (!*self)
        return;
    g_queue_clear_full(&(*self)->stretches, free_stretch);
    g_clear_pointer(self, g_free);
}

static void skip(const arrivals_t *self, stretch_t *stretch, int64_t count)
{
    if (!self->poisson)
        stretch->area += (double)count;
    for (int64_t i = 0; self->poisson && i < count; i++)
        stretch->area -= log1p(-rng_uniform(&stretch->rng));
    stretch->due = curve_time_of_area(&stretch->rate, stretch->area);
}

static void skip_to_next(const arrivals_t *self, stretch_t *stretch)
{
    int64_t left = stretch->cycle - stretch->place;
    int64_t count = stretch->lanes < left ? stretch->lanes : left + stretch->lane;
    stretch->place = (stretch->place + count) % stretch->cycle;
    skip(self, stretch, count);
}

static void find_first(const arrivals_t *self, stretch_t *stretch)
{
    stretch->area = curve_area(&stretch->rate, stretch->from);
    if (self->poisson) {
        skip(self, stretch, stretch->lane + 1);
    } else {
        double cycle = (double)stretch->cycle;
        stretch->area = fmax(floor(stretch->area / cycle) - 1, 0) * cycle;
        skip(self, stretch, stretch->lane);
    }
    /* An order that comes late does not repeat the time that has been served. */
    while (stretch->due < stretch->from || stretch->due <= self->last_due)
        skip_to_next(self, stretch);
}

/* A stretch is over once its next arrival would fall into the following one. */
static void drop_finished(arrivals_t *self)
{
    while (self->stretches.length > 1) {
        const stretch_t *following = self->stretches.head->next->data;
        if (arrivals_next(self) < following->from)
            break;
        free_stretch(g_queue_pop_head(&self->stretches));
    }
}

void arrivals_follow(arrivals_t *self, const message_hatch_t *order)
{
    stretch_t *stretch = g_new(stretch_t, 1);
    *stretch = (stretch_t){.from = order->from,
                           .lane = order->lane,
                           .lanes = order->lanes,
                           .cycle = MAX(order->cycle, order->lanes),
                           .place = order->lane,
                           .due = NEVER};
    curve_append(&stretch->rate, &order->rate, 0);
    if (order->lane >= 0 && order->lane < order->lanes && order->rate.count > 0) {
        /* Counted from the group's start, so that one seed gives one schedule, run after run. */
        stretch->rng = rng_seeded(self->seed, (uint64_t)(order->from - order->rate.points[0].at));
        find_first(self, stretch);
    }
    g_queue_push_tail(&self->stretches, stretch);
    drop_finished(self);
}

usec_t arrivals_next(const arrivals_t *self)
{
    return self->stretches.head ? ((const stretch_t *)self->stretches.head->data)->due : NEVER;
}

void arrivals_advance(arrivals_t *self)
{
    stretch_t *stretch = g_queue_peek_head(&self->stretches);
    self->last_due = stretch->due;
    skip_to_next(self, stretch);
    drop_finished(self);
}

/* The sum of that many exponential gaps, which is as good as normal. */
static double draw_area(rng_t *rng, double count)
{
    double radius = sqrt(-2 * log1p(-rng_uniform(rng)));
    return count + sqrt(count) * radius * cos(2 * G_PI * rng_uniform(rng));
}

/* Goes most of the way to `until`, or to the stretch's end, in one step. */
static int64_t leap(arrivals_t *self, usec_t until)
{
    stretch_t *stretch = g_queue_peek_head(&self->stretches);
    if (self->stretches.length > 1)
        until = MIN(until, ((const stretch_t *)self->stretches.head->next->data)->from);
    double ahead = curve_area(&stretch->rate, until - 1) - stretch->area;
    if (self->poisson)
        ahead = ahead < LEAST_POISSON_LEAP ? 0 : ahead - SAFE_DEVIATIONS * sqrt(ahead);
    int64_t cycles = (int64_t)ahead / stretch->cycle - 1;
    if (cycles <= 0)
        return 0;
    double count = (double)(cycles * stretch->cycle);
    stretch->area += self->poisson ? draw_area(&stretch->rng, count) : count;
    stretch->due = curve_time_of_area(&stretch->rate, stretch->area);
    return cycles * ((stretch->cycle - stretch->lane - 1) / stretch->lanes + 1);
}

int64_t arrivals_pass(arrivals_t *self, usec_t until)
{
    int64_t count = 0;
    for (; arrivals_next(self) < until; count++) {
        count += leap(self, until);
        arrivals_advance(self);
    }
    return count;
}
