#include "master/load/user_counts.h"

#include <glib.h>
#include <string.h>

enum { HISTORY_LENGTH = 128 };

/* A second in which a count changed. */
typedef struct {
    int64_t second, most, last;
} history_entry_t;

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
    GArray **histories; /* of history_entry_t: the cluster's, then each group's; NULL until used */

    GArray *unsettled;
    int64_t *settled, settled_total;
    int64_t *peak, peak_total;
    usec_t peak_from; /* where the peak is to start afresh; NEVER once it has */
};

user_counts_t *user_counts_new(size_t class_count, size_t group_count)
{
    user_counts_t *self = g_new(user_counts_t, 1);
    size_t width = class_count + group_count;
    *self = (user_counts_t){.class_count = class_count,
                            .group_count = group_count,
                            .latest = g_new0(int64_t, width),
                            .by_member = g_array_new(FALSE, TRUE, width * sizeof(int64_t)),
                            .histories = g_new0(GArray *, group_count + 1),
                            .peak_from = NEVER,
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
    for (size_t i = 0; i <= (*self)->group_count; i++)
        g_clear_pointer(&(*self)->histories[i], g_array_unref);
    g_free((*self)->histories);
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

static void add_history(GArray **history, usec_t at, int64_t change)
{
    if (!*history)
        *history = g_array_new(FALSE, FALSE, sizeof(history_entry_t));
    guint length = (*history)->len;
    history_entry_t entry = {-1, 0, 0};
    if (length > 0)
        entry = g_array_index(*history, history_entry_t, length - 1);
    if (at / SECOND > entry.second)
        entry = (history_entry_t){at / SECOND, entry.last, entry.last};
    else if (length > 0)
        g_array_set_size(*history, length - 1);
    entry.last += change;
    entry.most = MAX(entry.most, entry.last);
    g_array_append_val(*history, entry);
    if ((*history)->len > HISTORY_LENGTH)
        g_array_remove_index(*history, 0);
}

int64_t user_counts_around(const user_counts_t *self, int64_t group, usec_t at)
{
    const GArray *history = self->histories[group + 1];
    for (guint i = history ? history->len : 0; i-- > 0;) {
        const history_entry_t *entry = &g_array_index(history, history_entry_t, i);
        if (entry->second <= at / SECOND || i == 0)
            return entry->second < at / SECOND ? entry->last : entry->most;
    }
    return 0;
}

static void change_column(user_counts_t *self, usec_t at, uint32_t member, size_t column,
                          int64_t change)
{
    row_of(self, member)[column] += change;
    self->latest[column] += change;
    if (change == 0)
        return;
    if (column >= self->class_count) {
        add_history(&self->histories[0], at, change);
        add_history(&self->histories[1 + column - self->class_count], at, change);
        return;
    }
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

static void keep_if_peak(user_counts_t *self, const int64_t *classes, int64_t total)
{
    if (total <= self->peak_total)
        return;
    self->peak_total = total;
    memcpy(self->peak, classes, self->class_count * sizeof(int64_t));
}

/* The settled counts have held up to `at`. */
static void consider_peak(user_counts_t *self, usec_t at)
{
    if (self->peak_from != NEVER && at >= self->peak_from) {
        self->peak_from = NEVER;
        self->peak_total = -1;
    }
    if (self->peak_from == NEVER)
        keep_if_peak(self, self->settled, self->settled_total);
}

/* Until the start of the new peak is settled, the latest counts stand in for it. */
static void keep_latest_if_peak(user_counts_t *self)
{
    int64_t total = 0;
    for (size_t i = 0; i < self->class_count; i++)
        total += self->latest[i];
    keep_if_peak(self, self->latest, total);
}

void user_counts_restart_peak(user_counts_t *self, usec_t at)
{
    self->peak_from = at;
    self->peak_total = -1;
    keep_latest_if_peak(self);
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
            consider_peak(self, event->at);
        self->settled[event->class_index] += event->change;
        self->settled_total += event->change;
    }
    consider_peak(self, self->settled_total > 0 ? until - 1 : MIN(until, self->last_change));
    if (self->peak_from != NEVER)
        keep_latest_if_peak(self);
    g_array_remove_range(self->unsettled, 0, count);
    return self->settled_total;
}

const int64_t *user_counts_peak(const user_counts_t *self)
{
    return self->peak;
}
