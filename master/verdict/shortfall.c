#include "master/verdict/shortfall.h"

bool shortfall_hold(shortfall_t *self, const delta_request_t *request, usec_t end, usec_t from,
                    usec_t until)
{
    histogram_t waits = {0};
    histogram_add(&waits, &request->held);
    until = MIN(MIN(until, end), self->planned_until);
    double held = 0;
    for (histogram_cursor_t at = {0}; histogram_next(&waits, &at);)
        held += (double)at.count * clock_seconds(MAX(until - MAX(end - at.value, from), 0));
    histogram_clear(&waits);
    self->held_time += held;
    return held > 0;
}

static double held_share(const shortfall_t *self)
{
    return self->time_so_far > 0 ? MIN(self->held_time / self->time_so_far, self->work_left) : 0;
}

shortfall_t shortfall_of(const plan_t *plan, const shortfall_t *groups, const filter_t *filter)
{
    shortfall_t sum = {0};
    double missing = 0;
    for (size_t i = 0; groups && i < plan->group_count; i++) {
        const shortfall_t *group = &groups[i];
        if (!filter_takes(filter, SCOPE_GROUP, view_of(plan->groups[i].name)))
            continue;
        if (group->share > 0) {
            sum.users += group->users;
            sum.lost += group->lost;
        }
        missing += group->share * group->user_time;
        sum.user_time += group->user_time;
        double held = held_share(group);
        if (group->user_time == 0 || held > 0)
            sum.share = MAX(sum.share, MIN(group->share + held, 1));
    }
    if (sum.user_time > 0)
        sum.share = MAX(sum.share, missing / sum.user_time);
    return sum;
}
