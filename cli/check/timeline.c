/* Each group as a bar whose height follows its users or rate. Each phase has its own scale. */
#include <math.h>

#include "cli/check/columns.h"
#include "cli/check/sections.h"
#include "common/base/text.h"
#include "common/base/units.h"

enum { BAR_WIDTH = 40, BAR_LEVELS = 8 };

typedef struct {
    const plan_t *plan;
    usec_t *starts;
    plan_t sketch; /* the plan, with a made-up duration for each group that has none */
    usec_t *sketch_starts;
} chart_t;

static usec_t phase_limit(const plan_t *plan, plan_phase_t phase)
{
    return phase == PHASE_MAIN ? plan->run_time : NEVER;
}

static usec_t curve_length(const curve_t *curve)
{
    return curve->count > 0 ? curve->points[curve->count - 1].at : 0;
}

/* Long enough to see beside the other groups of the phase, and to show the whole ramp. */
static plan_t sketch_of(const plan_t *plan)
{
    usec_t longest[PHASE_TEARDOWN + 1] = {SECOND, SECOND, SECOND};
    for (size_t i = 0; i < plan->group_count; i++) {
        const plan_group_t *group = &plan->groups[i];
        usec_t known = group->delay + (group->duration == NEVER ? 0 : group->duration);
        longest[group->phase] = MAX(longest[group->phase], known);
    }
    plan_t sketch = *plan;
    sketch.groups = g_memdup2(plan->groups, plan->group_count * sizeof(plan_group_t));
    for (size_t i = 0; i < plan->group_count; i++) {
        plan_group_t *group = &sketch.groups[i];
        if (!plan_group_ends(group))
            group->duration = phase_limit(plan, group->phase);
        if (group->duration == NEVER)
            group->duration = MAX(longest[group->phase] / 2, 3 * curve_length(&group->curve));
    }
    return sketch;
}

static usec_t sketch_span(const chart_t *self, plan_phase_t phase)
{
    usec_t span = 1;
    for (size_t i = 0; i < self->sketch.group_count; i++) {
        const plan_group_t *group = &self->sketch.groups[i];
        if (group->phase == phase)
            span = MAX(span, self->sketch_starts[i] + group->delay + group->duration);
    }
    return MIN(span, phase_limit(self->plan, phase));
}

/* The highest of a few samples, so that a short burst still shows. */
static const char *draw_cell(const plan_group_t *group, double peak, usec_t from, usec_t to)
{
    static const char *const blocks[] = {"_", "▁", "▂", "▃", "▄", "▅", "▆", "▇", "█"};
    double level = 0;
    for (int i = 0; i <= BAR_LEVELS; i++) {
        usec_t at = from + (to - from) * i / BAR_LEVELS;
        level = MAX(level, group->open ? curve_level(&group->curve, at)
                                       : (double)curve_seats(&group->curve, at));
    }
    return blocks[peak > 0 ? (int)ceil(MIN(level / peak, 1) * BAR_LEVELS) : 0];
}

static char *draw_bar(const chart_t *self, size_t index, usec_t span)
{
    const plan_group_t *group = &self->sketch.groups[index];
    usec_t start = self->sketch_starts[index] + group->delay;
    usec_t length = plan_group_ends(&self->plan->groups[index]) ? group->duration : NEVER;
    double peak = curve_peak(&group->curve);
    GString *bar = g_string_new(NULL);
    for (int cell = 0; cell < BAR_WIDTH; cell++) {
        usec_t from = (usec_t)((double)span * cell / BAR_WIDTH) - start;
        usec_t to = (usec_t)((double)span * (cell + 1) / BAR_WIDTH) - start;
        if (to <= 0 || from >= length)
            g_string_append(bar, "·");
        else
            g_string_append(bar, draw_cell(group, peak, MAX(from, 0), MIN(to, length) - 1));
    }
    return g_string_free(bar, FALSE);
}

static char *describe_time(const chart_t *self, size_t index)
{
    const plan_group_t *group = &self->plan->groups[index];
    usec_t limit = phase_limit(self->plan, group->phase);
    if (self->starts[index] == NEVER) {
        graph_nodes_t before = graph_dependencies(self->plan->group_graph, (uint32_t)index);
        return g_strdup_printf("after %s%s", self->plan->groups[before.nodes[0]].name,
                               before.count > 1 ? " and others" : "");
    }
    usec_t start = self->starts[index] + group->delay;
    usec_t end = MIN(start + group->duration, limit);
    if (start >= limit)
        return g_strdup("due after the run time");
    if (end == NEVER)
        return g_strdup_printf("%s until %s", units_duration(start).text,
                               plan_group_ends(group) ? "done" : "stopped");
    return g_strdup_printf("%s to %s%s", units_duration(start).text, units_duration(end).text,
                           group->loops || group->iterations ? " at most" : "");
}

static void add_phase(const chart_t *self, plan_phase_t phase, columns_t *rows)
{
    usec_t span = sketch_span(self, phase);
    for (size_t i = 0; i < self->plan->group_count; i++) {
        const plan_group_t *group = &self->plan->groups[i];
        if (group->phase != phase)
            continue;
        g_autofree char *bar = draw_bar(self, i, span);
        g_autofree char *time = describe_time(self, i);
        g_autofree char *peak = group->open
                                    ? g_strdup_printf("%.6g/s", curve_peak(&group->curve))
                                    : g_strdup_printf("%s user%s", units_count(group->users).text,
                                                      text_plural(group->users));
        columns_add(rows, "%s\t%s\t%s%s\t%s", group->name, bar, group->searched ? "up to " : "",
                    peak, time);
    }
}

static bool has_only_main_phase(const plan_t *plan)
{
    for (size_t i = 0; i < plan->group_count; i++)
        if (plan->groups[i].phase != PHASE_MAIN)
            return false;
    return true;
}

void print_timeline(const plan_t *plan)
{
    chart_t self = {plan, plan_group_starts(plan), sketch_of(plan), NULL};
    self.sketch_starts = plan_group_starts(&self.sketch);
    for (plan_phase_t phase = PHASE_SETUP; phase <= PHASE_TEARDOWN; phase++) {
        columns_t *rows = columns_new();
        add_phase(&self, phase, rows);
        if (has_only_main_phase(plan))
            columns_print(rows, "Timeline");
        else
            columns_print(rows, "Timeline of the %s phase", plan_phase_names[phase]);
    }
    g_free(self.starts);
    g_free(self.sketch.groups);
    g_free(self.sketch_starts);
}
