#include "master/capacity/stages.h"

#include "master/capacity/span.h"
#include "master/summary/values.h"

enum { MAX_ROWS = 1000 };

/* A second belongs to the stage that its middle is in. */
typedef struct {
    uint32_t index;
    const plan_group_t *group;
    const staged_time_t *time;
    filter_t filter;
    const query_t *query;
    usec_t *user_times; /* for each point of the curve, of the stage that ends there */
    size_t point;       /* at which the stage in progress ends */
    span_t span;
} follower_t;

struct stages {
    results_t *results;
    follower_t *followers;
    size_t count;
    json_t *rows; /* of the stages that are over */
    usec_t measured_from;
};

static usec_t middle_of(int64_t second)
{
    return second * SECOND + SECOND / 2;
}

static usec_t time_of(const follower_t *self, size_t point)
{
    return MIN(self->time->from + self->group->curve.points[point].at, self->time->until);
}

static bool is_counted(const stages_t *self, const follower_t *one, int64_t second)
{
    return second * SECOND >= self->measured_from && middle_of(second) >= one->time->from &&
           middle_of(second) < time_of(one, one->group->curve.count - 1);
}

static void append_row(const follower_t *self, const results_t *results, json_t *rows)
{
    if (self->span.seconds == 0 || json_array_size(rows) >= MAX_ROWS)
        return;
    const curve_point_t *end = &self->group->curve.points[self->point];
    span_t span = self->span;
    span.user_time = self->user_times[self->point];
    json_t *row = json_object();
    value_set(row, "group", value_text_or_null(self->group->name));
    value_set_count(row, "stage", self->point);
    value_set_number(row, "time_s", (double)span.first);
    value_set_number(row, "width_s", (double)span.seconds);
    value_set(row, "of", json_string(self->group->open ? "rate" : "users"));
    value_set_number(row, "from", end[-1].level);
    value_set_number(row, "load", end->level);
    span_describe(&span, self->group->open, results, row);
    json_array_append_new(rows, row);
}

static void add(void *context, const delta_t *delta, int64_t second)
{
    stages_t *self = context;
    for (follower_t *one = self->followers; one < self->followers + self->count; one++) {
        if (!is_counted(self, one, second))
            continue;
        size_t point = one->point;
        while (middle_of(second) >= time_of(one, point))
            point++;
        one->user_times[point] =
            MIN(one->user_times[point] + span_user_time_in(delta, one->index), NEVER);
    }
}

static void settle(void *context, const settled_second_t *settled)
{
    stages_t *self = context;
    for (follower_t *one = self->followers; one < self->followers + self->count; one++) {
        if (!is_counted(self, one, settled->second))
            continue;
        for (; middle_of(settled->second) >= time_of(one, one->point); one->point++) {
            append_row(one, self->results, self->rows);
            span_clear(&one->span);
        }
        span_add_second(&one->span, one->query, settled->second);
    }
}

static void reset(void *context, usec_t from)
{
    stages_t *self = context;
    self->measured_from = from;
    json_array_clear(self->rows);
    for (follower_t *one = self->followers; one < self->followers + self->count; one++) {
        span_clear(&one->span);
        memset(one->user_times, 0, one->group->curve.count * sizeof(usec_t));
    }
}

static void describe(void *context, json_t *summary)
{
    const stages_t *self = context;
    json_t *rows = json_copy(self->rows);
    for (size_t i = 0; i < self->count; i++)
        append_row(&self->followers[i], self->results, rows);
    value_set(summary, "stages", rows);
}

stages_t *stages_new(const plan_t *plan, const staged_time_t *staged, results_t *results)
{
    stages_t *self = g_new(stages_t, 1);
    *self = (stages_t){results, g_new0(follower_t, plan->group_count), 0, json_array(), 0};
    for (uint32_t i = 0; i < plan->group_count; i++) {
        const plan_group_t *group = &plan->groups[i];
        if (!group->staged)
            continue;
        follower_t *one = &self->followers[self->count++];
        *one = (follower_t){.index = i,
                            .group = group,
                            .time = &staged[i],
                            .user_times = g_new0(usec_t, group->curve.count),
                            .point = 1};
        filter_set(&one->filter, SCOPE_GROUP, group->name);
        one->query = results_query(results, &one->filter, 1);
    }
    results_observe(results, (results_observer_t){add, settle, reset, describe, self});
    return self;
}

void stages_destroy(stages_t **self_pointer)
{
    stages_t *self = g_steal_pointer(self_pointer);
    if (!self)
        return;
    for (follower_t *one = self->followers; one < self->followers + self->count; one++) {
        filter_clear(&one->filter);
        span_clear(&one->span);
        g_free(one->user_times);
    }
    json_decref(self->rows);
    g_free(self->followers);
    g_free(self);
}
