#include "master/load/user_counts.h"

#include <glib.h>
#include <string.h>

typedef struct {
    usec_t at;
    uint32_t class_index;
    int32_t change;
} event_t;

struct user_counts {
    size_t class_count, group_count;
    /* A row of counts has one for each class, then one for each group. */
    int64_t *latest;
    GArray *by_member;
    usec_t last_change;

    GArray *unsettled;
    int64_t *settled, settled_total;
    int64_t *peak, peak_total;
};

user_counts_t *user_counts_new(size_t class_count, size_t group_count)
{
    user_counts_t *self = g_new(user_counts_t, 1);
    size_t width = class_count + group_count;
    *self = (user_counts_t){.class_count = class_count,
                            .group_count = group_count,
                            .latest = g_new0(int64_t, width),
                            .by_member = g_array_new(FALSE, TRUE, width * sizeof(int64_t)),
                            .unsettled = g_array_new(FALSE, FALSE, sizeof(event_t)),
                            .settled = g_new0(int64_t, class_count),
                            .peak = g_new0(int64_t, class_count)};
    return self;
}

void user_counts_destroy(user_counts_t **self)
{
    if (!*self)
        return;
    g_free((*self)->latest);
    g_array_unref((*self)->by_member);
    g_array_unref((*self)->unsettled);
    g_free((*self)->settled);
    g_free((*self)->peak);
    g_clear_pointer(self, g_free);
}

static int64_t *row_of(const user_counts_t *self, uint32_t member)
{
    if (member >= self->by_member->len)
        g_array_set_size(self->by_member, member + 1);
    return &g_array_index(self->by_member, int64_t,
                          member * (self->class_count + self->group_count));
}

static void change_column(user_counts_t *self, usec_t at, uint32_t member, size_t column,
                          int64_t change)
{
    row_of(self, member)[column] += change;
    self->latest[column] += change;
    if (column >= self->class_count || change == 0)
        return;
    event_t event = {at, (uint32_t)column, (int32_t)change};
    g_array_append_val(self->unsettled, event);
    self->last_change = MAX(self->last_change, at);
}

bool user_counts_count(user_counts_t *self, usec_t at, uint32_t member, uint32_t group,
                       uint32_t class_index, int change)
{
    const int64_t *row = row_of(self, member);
    if (row[class_index] + change < 0 || row[self->class_count + group] + change < 0)
        return false;
    change_column(self, at, member, class_index, change);
    change_column(self, at, member, self->class_count + group, change);
    return true;
}

void user_counts_write_off(user_counts_t *self, usec_t at, uint32_t member)
{
    for (size_t column = 0; column < self->class_count + self->group_count; column++)
        change_column(self, at, member, column, -row_of(self, member)[column]);
}

int64_t user_counts_of_class(const user_counts_t *self, size_t class_index)
{
    return self->latest[class_index];
}

int64_t user_counts_of_group(const user_counts_t *self, size_t group)
{
    return self->latest[self->class_count + group];
}

int64_t user_counts_of_member(const user_counts_t *self, uint32_t member, size_t class_index)
{
    return row_of(self, member)[class_index];
}

usec_t user_counts_last_change(const user_counts_t *self)
{
    return self->last_change;
}

static int earliest_first(const void *a, const void *b)
{
    usec_t at_a = ((const event_t *)a)->at, at_b = ((const event_t *)b)->at;
    return (at_a > at_b) - (at_a < at_b);
}

static void keep_if_peak(user_counts_t *self)
{
    if (self->settled_total <= self->peak_total)
        return;
    self->peak_total = self->settled_total;
    memcpy(self->peak, self->settled, self->class_count * sizeof(int64_t));
}

int64_t user_counts_settle(user_counts_t *self, usec_t until)
{
    g_array_sort(self->unsettled, earliest_first);
    guint count = 0;
    for (; count < self->unsettled->len; count++) {
        const event_t *event = &g_array_index(self->unsettled, event_t, count);
        if (event->at >= until)
            break;
        if (event->change < 0)
            keep_if_peak(self);
        self->settled[event->class_index] += event->change;
        self->settled_total += event->change;
    }
    keep_if_peak(self);
    g_array_remove_range(self->unsettled, 0, count);
    return self->settled_total;
}

const int64_t *user_counts_peak(const user_counts_t *self)
{
    return self->peak;
}
