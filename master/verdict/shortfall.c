#include "master/verdict/shortfall.h"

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
        if (group->user_time == 0)
            sum.share = MAX(sum.share, group->share);
    }
    if (sum.user_time > 0)
        sum.share = MAX(sum.share, missing / sum.user_time);
    return sum;
}
