#include "master/monitor/track.h"

#include <math.h>

#include "master/summary/values.h"

/* Enough for the longest trial of a search to be read exactly. */
enum { RECENT_READINGS = 2000, BRIEF_READINGS = 10 };

typedef struct {
    usec_t from, until;
    level_t level;
} point_t;

struct track {
    GArray *whole, *recent; /* of point_t */
    size_t limit;
    size_t width, in_last; /* readings in a full point of the whole, and in its last */
};

track_t *track_new(size_t points)
{
    track_t *self = g_new(track_t, 1);
    *self = (track_t){.whole = g_array_new(FALSE, FALSE, sizeof(point_t)),
                      .recent = g_array_new(FALSE, FALSE, sizeof(point_t)),
                      .limit = points / 2 * 2,
                      .width = 1};
    return self;
}

void track_destroy(track_t **self)
{
    if (!*self)
        return;
    g_array_unref((*self)->whole);
    g_array_unref((*self)->recent);
    g_clear_pointer(self, g_free);
}

static point_t *point_at(const GArray *points, size_t index)
{
    return &g_array_index(points, point_t, index);
}

static void join(point_t *self, const point_t *next)
{
    self->until = next->until;
    level_merge(&self->level, &next->level);
}

static void coarsen(track_t *self)
{
    for (size_t i = 0; i < self->limit / 2; i++) {
        *point_at(self->whole, i) = *point_at(self->whole, 2 * i);
        join(point_at(self->whole, i), point_at(self->whole, 2 * i + 1));
    }
    g_array_set_size(self->whole, (guint)self->limit / 2);
    self->width *= 2;
}

void track_add(track_t *self, usec_t from, usec_t until, const level_t *level)
{
    point_t point = {from, until, *level};
    if (self->recent->len == RECENT_READINGS)
        g_array_remove_range(self->recent, 0, RECENT_READINGS / 20);
    g_array_append_val(self->recent, point);
    if (self->whole->len > 0 && self->in_last < self->width) {
        join(point_at(self->whole, self->whole->len - 1), &point);
        self->in_last++;
        return;
    }
    if (self->whole->len == self->limit)
        coarsen(self);
    g_array_append_val(self->whole, point);
    self->in_last = 1;
}

level_t track_between(const track_t *self, usec_t from, usec_t until)
{
    bool is_recent = self->recent->len > 0 &&
                     point_at(self->recent, 0)->from <= MAX(from, point_at(self->whole, 0)->from);
    const GArray *points = is_recent ? self->recent : self->whole;
    level_t level = {0};
    for (size_t i = 0; i < points->len; i++) {
        const point_t *point = point_at(points, i);
        usec_t middle = (point->from + point->until) / 2;
        if (middle >= from && middle < until)
            level_merge(&level, &point->level);
    }
    return level;
}

json_t *track_json(const track_t *self, bool brief)
{
    const GArray *points = brief ? self->recent : self->whole;
    json_t *series = json_array();
    size_t first = brief ? points->len - MIN(points->len, BRIEF_READINGS) : 0;
    for (size_t i = first; i < points->len; i++) {
        const point_t *point = point_at(points, i);
        bool known = point->level.count > 0;
        json_t *json = json_object();
        value_set_number(json, "time_s", clock_seconds(point->from));
        value_set_number(json, "width_s", clock_seconds(point->until - point->from));
        value_set_number(json, "value", known ? level_mean(&point->level) : NAN);
        value_set_number(json, "max", known ? point->level.max : NAN);
        json_array_append_new(series, json);
    }
    return series;
}
