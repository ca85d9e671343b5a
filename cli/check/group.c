/* One group: its load, start and end, its classes and the split over workers. */
#include <math.h>

#include "cli/check/columns.h"
#include "cli/check/sections.h"
#include "common/base/text.h"
#include "common/plan/search.h"

enum { SHARES_LISTED = 12 };

static void add_stages(const plan_group_t *group, columns_t *rows)
{
    const curve_point_t *points = group->curve.points;
    const char *unit = group->open ? "/s" : " users";
    for (size_t i = 1; i < group->curve.count; i++) {
        const char *label = i == 1 ? "stages" : "";
        units_text_t over = units_duration(points[i].at - points[i - 1].at);
        if (points[i].level == points[i - 1].level)
            columns_add(rows, "%s\thold %.8g%s for %s", label, points[i].level, unit, over.text);
        else if (points[i].at == points[i - 1].at)
            columns_add(rows, "%s\tjump to %.8g%s", label, points[i].level, unit);
        else
            columns_add(rows, "%s\t%s to %.8g%s over %s", label,
                        points[i].level > points[i - 1].level ? "rise" : "fall", points[i].level,
                        unit, over.text);
    }
}

static char *describe_load(const plan_group_t *group)
{
    units_text_t users = units_count(group->users);
    const char *plural = text_plural(group->users);
    if (group->shape)
        return g_strdup_printf("up to %s user%s, as the shape function says", users.text, plural);
    usec_t ramp = group->staged ? 0 : group->curve.points[group->curve.count - 1].at;
    GString *text = g_string_new(group->staged ? "up to " : "");
    if (group->open) {
        g_string_append_printf(text, "%.6g iterations/s", curve_peak(&group->curve));
        if (ramp > 0)
            list_add(text, "reached in %s", units_duration(ramp).text);
        list_add(text, "%s, on at most %s user%s",
                 group->poisson ? "at random (Poisson)" : "evenly spaced", users.text, plural);
        return g_string_free(text, FALSE);
    }
    g_string_append_printf(text, "%s user%s", users.text, plural);
    if (group->users > 1 && ramp > 0)
        list_add(text, "started over %s (%.4g a second)", units_duration(ramp).text,
                 group->spawn_rate);
    else if (group->users > 1 && !group->staged)
        list_add(text, "started all at once");
    return g_string_free(text, FALSE);
}

static void add_search(const plan_search_t *search, columns_t *rows)
{
    const plan_group_t *group = search->group;
    columns_add(rows, "load\ta search for the %s at which the thresholds hold",
                group->open ? "highest rate" : "most users");
    columns_add(rows, "trials\t%s each, doubling from %s to at most %s, then narrowing to 5%%",
                units_duration(search->trial).text,
                search_load_text(group->open, search->first).text,
                search_load_text(group->open, search->max).text);
    const char *gaps = group->poisson ? "at random (Poisson)" : "evenly spaced";
    if (search->adds_users)
        columns_add(rows, "arrivals\t%s, on as many users as they need", gaps);
    else if (group->open)
        columns_add(rows, "arrivals\t%s, on at most %s", gaps,
                    search_load_text(false, (double)group->users).text);
}

static void add_start(const plan_t *plan, uint32_t index, columns_t *rows)
{
    usec_t delay = plan->groups[index].delay;
    graph_nodes_t before = graph_dependencies(plan->group_graph, index);
    g_autoptr(GString) names = g_string_new(NULL);
    for (size_t i = 0; i < before.count; i++)
        list_add(names, "%s", plan->groups[before.nodes[i]].name);
    if (before.count > 0)
        columns_add(rows, "starts\t%s%safter %s", delay ? units_duration(delay).text : "",
                    delay ? " " : "", names->str);
    else if (delay > 0)
        columns_add(rows, "starts\tafter a delay of %s", units_duration(delay).text);
}

static void add_end(const plan_t *plan, const plan_group_t *group, columns_t *rows)
{
    g_autoptr(GString) ends = g_string_new(NULL);
    if (group->duration != NEVER)
        g_string_append_printf(ends, " or after %s", units_duration(group->duration).text);
    else if (group->shape)
        g_string_append(ends, " or when the shape returns nil");
    else if (group->searched)
        g_string_append(ends, " or with the search, as does the main phase");
    if (group->loops)
        g_string_append_printf(ends, " or after %s iteration%s of each user",
                               units_count(group->loops).text, text_plural(group->loops));
    if (group->iterations)
        g_string_append_printf(ends, " or after %s iteration%s in all",
                               units_count(group->iterations).text, text_plural(group->iterations));
    if (group->phase == PHASE_MAIN && plan->run_time < group->duration)
        g_string_append_printf(ends, " or at the run time of %s",
                               units_duration(plan->run_time).text);
    columns_add(rows, "ends\t%s", ends->len ? ends->str + strlen(" or ") : "when it is stopped");
}

static void add_outcome(const plan_group_t *group, columns_t *rows)
{
    if (group->duration == NEVER)
        return;
    if (group->open) {
        int64_t due = (int64_t)ceil(curve_area(&group->curve, group->duration) - 1e-6);
        columns_add(rows, "arrivals\t%s%s", group->poisson ? "about " : "",
                    units_count(group->iterations ? MIN(due, group->iterations) : due).text);
    } else if (!group->staged && !group->shape) {
        int64_t late = group->users - curve_seats(&group->curve, group->duration - 1);
        if (late > 0)
            columns_add(rows, "note\tit ends during the ramp, before %s of its users are due",
                        units_count(late).text);
    }
}

static void add_classes(const plan_t *plan, const plan_group_t *group, columns_t *rows)
{
    g_autofree int64_t *counts = g_new0(int64_t, group->class_count);
    double weights = 0;
    for (size_t i = 0; i < group->class_count; i++)
        weights += plan->classes[group->classes[i]].share.weight;
    class_mix_t *mix = plan_group_mix(plan, group);
    for (int64_t seat = 0; !group->open && seat < group->users; seat++)
        counts[class_mix_next(mix)]++;
    class_mix_destroy(&mix);

    g_autoptr(GString) list = g_string_new(NULL);
    for (size_t i = 0; i < group->class_count; i++) {
        const plan_class_t *class = &plan->classes[group->classes[i]];
        if (group->open)
            list_add(list, "%s %.3g%%", class->name, 100 * class->share.weight / weights);
        else
            list_add(list, "%s %s", class->name, units_count(counts[i]).text);
    }
    columns_add(rows, "classes\t%s", list->str);
}

static char *describe_shares(int64_t users, int64_t workers)
{
    int64_t each = users / workers, fuller = users % workers;
    if (workers > SHARES_LISTED && fuller == 0)
        return g_strdup_printf("%s x %s", units_count(workers).text, units_count(each).text);
    if (workers > SHARES_LISTED)
        return g_strdup_printf("%s x %s + %s x %s", units_count(fuller).text,
                               units_count(each + 1).text, units_count(workers - fuller).text,
                               units_count(each).text);
    GString *sum = g_string_new(NULL);
    for (int64_t i = 0; i < workers; i++)
        g_string_append_printf(sum, "%s%s", i ? " + " : "", units_count(each + (i < fuller)).text);
    return g_string_free(sum, FALSE);
}

static void add_split(const plan_group_t *group, int64_t workers, columns_t *rows)
{
    if (workers == 1)
        return;
    g_autofree char *shares = describe_shares(group->users, workers);
    double sharing = (double)CLAMP(group->users, 1, workers);
    g_autoptr(GString) text = g_string_new(NULL);
    if (group->open)
        list_add(text, "%.4g/s for each worker, on at most %s users",
                 curve_peak(&group->curve) / sharing, shares);
    else
        list_add(text, "%s users", shares);
    if (isfinite(group->spawn_rate) && !group->staged && !group->searched &&
        group->users >= workers)
        list_add(text, "each worker starting %.4g a second", group->spawn_rate / sharing);
    columns_add(rows, "split\t%s", text->str);
}

void print_group(const plan_t *plan, uint32_t index, int64_t workers)
{
    static const char *const on_error[] = {
        [ON_ERROR_NEXT_ITERATION] = "go on to the next iteration",
        [ON_ERROR_STOP_USER] = "stop the user",
        [ON_ERROR_STOP_TEST] = "stop the test, letting users finish",
        [ON_ERROR_STOP_TEST_NOW] = "stop the test at once",
    };
    const plan_group_t *group = &plan->groups[index];
    columns_t *rows = columns_new();
    g_autofree char *load = describe_load(group);
    if (group->searched)
        add_search(&plan->search, rows);
    else
        columns_add(rows, "load\t%s", load);
    if (group->staged)
        add_stages(group, rows);
    add_start(plan, index, rows);
    add_end(plan, group, rows);
    add_outcome(group, rows);
    add_classes(plan, group, rows);
    add_split(group, workers, rows);
    if (group->on_error != ON_ERROR_CONTINUE)
        columns_add(rows, "on error\t%s", on_error[group->on_error]);
    if (!group->same_user)
        columns_add(rows, "session\tfresh cookies and connections for each iteration");
    columns_print(rows, "Group %s", group->name);
}
