#include "common/plan/search.h"

#include <math.h>

#include "common/base/text.h"

#define DEFAULT_TRIAL (30 * SECOND)

/* The first trial is light, since what an overload leaves behind is easier to tell from the
 * target's limit once some load has passed. */
enum { FIRST_SHARE_OF_MAX = 16, HIGHEST_FIRST_LOAD = 100 };

units_text_t search_load_text(bool of_rate, double load)
{
    units_text_t text;
    int64_t whole = llround(load);
    if (!of_rate)
        g_snprintf(text.text, sizeof text.text, "%.20s user%s", units_count(whole).text,
                   text_plural(whole));
    else if (load >= 1000)
        g_snprintf(text.text, sizeof text.text, "%.20s/s", units_count(whole).text);
    else
        g_snprintf(text.text, sizeof text.text, "%.4g/s", load);
    return text;
}

static bool max_is_a_rate(const settings_t *settings)
{
    for (guint i = 0; i < settings->given->len; i++)
        if (g_str_has_prefix(settings->given->pdata[i], "max="))
            return strchr(settings->given->pdata[i], '/') != NULL;
    return false;
}

static bool check_for_users(const settings_t *settings, GError **error)
{
    if (max_is_a_rate(settings) || settings->max != floor(settings->max) ||
        settings->max > PLAN_MAX_USERS)
        return error_set(error, "--max: with --find users it is a whole number of users, up to %s",
                         units_count(PLAN_MAX_USERS).text);
    if (settings->rate != SETTING_UNSET)
        return error_set(error, "--rate does not go with --find users; -u sets its first trial");
    return (double)settings->users <= settings->max ||
           error_set(error, "--users sets the first trial, so it cannot be above --max");
}

static bool check_for_rate(const settings_t *settings, GError **error)
{
    if (settings->spawn_rate != SETTING_UNSET)
        return error_set(error, "--spawn-rate does not go with --find rate; --ramp-up sets how "
                                "long each rise takes");
    return settings->rate <= settings->max ||
           error_set(error, "--rate sets the first trial, so it cannot be above --max");
}

static bool is_of_capacity(const char *text)
{
    threshold_t threshold;
    bool is = threshold_parse(&threshold, text, NULL) && threshold.measure == MEASURE_CAPACITY;
    threshold_clear(&threshold);
    return is;
}

static bool check_without_search(const settings_t *settings, GError **error)
{
    const char *option = settings->max != SETTING_UNSET     ? "--max"
                         : settings->trial != SETTING_UNSET ? "--trial"
                                                            : NULL;
    for (guint i = 0; i < settings->thresholds->len && !option; i++)
        if (is_of_capacity(settings->thresholds->pdata[i]))
            option = "a --threshold on capacity";
    return !option || error_set(error, "%s goes with --find rate or --find users", option);
}

bool search_check_options(const settings_t *settings, GError **error)
{
    if (settings->find == FIND_NOTHING)
        return check_without_search(settings, error);
    if (settings->max == SETTING_UNSET)
        return error_set(error,
                         "--find needs --max, the most that the target may be given, as in "
                         "--max %s",
                         settings->find == FIND_RATE ? "5000/s" : "2000");
    if (settings->trial != SETTING_UNSET && settings->trial % SECOND != 0)
        return error_set(error, "--trial is a whole number of seconds");
    if (settings->run_time != SETTING_UNSET || settings->iterations != SETTING_UNSET)
        return error_set(error,
                         "--%s does not go with --find, which ends when it has the answer; "
                         "--trial sets the length of each trial",
                         settings->run_time != SETTING_UNSET ? "run-time" : "iterations");
    if (settings->reset_stats)
        return error_set(error, "--reset-stats does not go with --find, which measures each "
                                "trial afresh");
    return (settings->find == FIND_RATE ? check_for_rate : check_for_users)(settings, error);
}

void search_take_group(plan_t *plan, plan_group_t *group, const settings_t *settings)
{
    bool of_rate = settings->find == FIND_RATE;
    double given = of_rate ? settings->rate : (double)settings->users;
    double first = fmin(settings->max / FIRST_SHARE_OF_MAX, HIGHEST_FIRST_LOAD);
    if (!of_rate)
        group->users = (int64_t)settings->max;
    else if (settings->users != SETTING_UNSET || !group->open)
        group->users = MAX(settings->users, 0);
    if (settings->spawn_rate != SETTING_UNSET || settings->ramp_up != SETTING_UNSET)
        group->spawn_rate = fmax(settings->spawn_rate, 0);
    group->open = of_rate;
    group->poisson &= of_rate;
    group->searched = true;
    group->duration = NEVER;
    group->loops = group->iterations = 0;
    first = given > 0 ? given : first >= 1 || !of_rate ? ceil(first) : fmin(settings->max, 1);
    plan->search = (plan_search_t){
        .group = group,
        .first = first,
        .max = settings->max,
        .trial = settings->trial == SETTING_UNSET ? DEFAULT_TRIAL : settings->trial,
        .ramp_up = settings->ramp_up,
        .adds_users = of_rate && group->users == 0,
    };
}

bool search_is_limited_by(const threshold_t *threshold)
{
    bool is_sum = threshold->measure == MEASURE_RPS || threshold->measure == MEASURE_COUNT;
    return threshold->measure != MEASURE_CAPACITY && (!is_sum || threshold_is_ceiling(threshold));
}

static bool check_capacity(const plan_search_t *search, const threshold_t *threshold,
                           GError **error)
{
    if (!search->group->open && strchr(threshold->expression, '/'))
        return error_set(error, "threshold \"%s\" is of a rate, but the search is for users",
                         threshold->expression);
    return threshold_is_ceiling(threshold) || threshold_holds(threshold, search->max) ||
           error_set(error, "threshold \"%s\" cannot hold, since --max is %s",
                     threshold->expression,
                     search_load_text(search->group->open, search->max).text);
}

static bool check_group(const plan_t *plan, GError **error)
{
    const plan_group_t *group = plan->search.group;
    graph_nodes_t later = graph_dependents(plan->group_graph, (uint32_t)(group - plan->groups));
    if (later.count > 0)
        return error_set(error,
                         "%s: group \"%s\" depends on \"%s\", but the main phase ends with the "
                         "search, so it would never run",
                         plan->groups[later.nodes[0]].where, plan->groups[later.nodes[0]].name,
                         group->name);
    return group->open || (double)group->users >= plan->search.max ||
           error_set(error,
                     "%s: group \"%s\": the fixed counts of its classes add up to %s, which is "
                     "less than --max",
                     group->where, group->name, units_count(group->users).text);
}

/* So that one scenario serves for searches and for plain runs. */
static void drop_capacity_thresholds(plan_t *plan)
{
    size_t kept = 0;
    for (size_t i = 0; i < plan->threshold_count; i++) {
        if (plan->thresholds[i].measure == MEASURE_CAPACITY)
            threshold_clear(&plan->thresholds[i]);
        else
            plan->thresholds[kept++] = plan->thresholds[i];
    }
    plan->threshold_count = kept;
}

bool search_complete_plan(plan_t *plan, GError **error)
{
    if (!plan->search.group) {
        drop_capacity_thresholds(plan);
        return true;
    }
    bool has_limit = false;
    for (size_t i = 0; i < plan->threshold_count; i++) {
        const threshold_t *threshold = &plan->thresholds[i];
        if (threshold->measure == MEASURE_CAPACITY &&
            !check_capacity(&plan->search, threshold, error))
            return false;
        has_limit |= search_is_limited_by(threshold);
    }
    /* Further users would have no row. */
    for (size_t i = 0; i < plan->data_count; i++)
        plan->search.adds_users &= plan->data[i].mode != DATA_PER_USER;
    if (!has_limit)
        return error_set(error, "--find needs a threshold that too much load would miss, as in "
                                "--threshold 'p95 < 300ms'");
    return check_group(plan, error);
}
