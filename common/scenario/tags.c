/* --tags and --exclude-tags. What they leave of the classes and groups moves into the plan. */
#include "common/scenario/loader.h"

#define DROPPED UINT32_MAX

static bool is_listed(GPtrArray *tags, const char *tag)
{
    return g_ptr_array_find_with_equal_func(tags, tag, g_str_equal, NULL);
}

tag_match_t tags_read(scenario_t *self, const fields_t *fields)
{
    g_auto(GStrv) tags = fields_texts(fields, "tags");
    tag_match_t match = TAGS_UNMATCHED;
    for (char **tag = tags; tag && *tag; tag++) {
        uint32_t number;
        if (!names_find(self->drafts->tags, *tag, &number))
            names_add(self->drafts->tags, *tag, fields);
        if (is_listed(self->settings->exclude_tags, *tag))
            match = TAGS_EXCLUDED;
        else if (is_listed(self->settings->tags, *tag))
            match = MAX(match, TAGS_INCLUDED);
    }
    return match;
}

static bool check_tags_exist(scenario_t *self, GError **error)
{
    g_autoptr(GString) problems = g_string_new(NULL);
    for (size_t i = 0; i < self->settings->tags->len; i++) {
        const char *tag = self->settings->tags->pdata[i];
        uint32_t number;
        if (!names_find(self->drafts->tags, tag, &number))
            names_report_unknown(self->drafts->tags, tag, loader_file_name(self),
                                 "--tags:", problems);
    }
    return problems->len == 0 || error_set(error, "%s", g_strchomp(problems->str));
}

/* --tags picks the load to measure, which still needs its setup and teardown. */
static bool is_kept(const scenario_t *self, const class_draft_t *class, tag_match_t own)
{
    tag_match_t match = MAX(class->match, own);
    bool all_wanted =
        self->settings->tags->len == 0 || (class->in_other_phase && !class->in_main_phase);
    return match == TAGS_INCLUDED || (match == TAGS_UNMATCHED && all_wanted);
}

/* Whether the class has anything left to run. */
static bool filter_class(const scenario_t *self, class_draft_t *class)
{
    plan_class_t *plan = &class->plan;
    if (plan->step_count > 0)
        return is_kept(self, class, TAGS_UNMATCHED);
    size_t kept = 0;
    for (size_t i = 0; i < plan->task_count; i++) {
        if (is_kept(self, class, class->task_matches[i]))
            plan->tasks[kept++] = plan->tasks[i];
        else
            g_free(plan->tasks[i].name);
    }
    plan->task_count = kept;
    return kept > 0;
}

/* Drafts close up as they move, so that each keeps the index of what it became. */
static uint32_t *move_classes(scenario_t *self)
{
    plan_t *plan = &self->plan;
    size_t count = self->drafts->classes->len;
    uint32_t *numbers = g_new(uint32_t, count);
    plan->classes = g_new(plan_class_t, count);
    for (size_t i = 0; i < count; i++) {
        class_draft_t *class = loader_class(self, i);
        numbers[i] = filter_class(self, class) ? (uint32_t)plan->class_count++ : DROPPED;
        if (numbers[i] == DROPPED)
            continue;
        plan->classes[numbers[i]] = class->plan;
        class->plan = (plan_class_t){0};
        loader_class(self, numbers[i])->certificate_each = class->certificate_each;
    }
    return numbers;
}

static bool filter_group(plan_group_t *group, const uint32_t *class_numbers)
{
    size_t kept = 0;
    for (size_t i = 0; i < group->class_count; i++)
        if (class_numbers[group->classes[i]] != DROPPED)
            group->classes[kept++] = class_numbers[group->classes[i]];
    group->class_count = kept;
    return kept > 0;
}

static uint32_t *move_groups(scenario_t *self, const uint32_t *class_numbers)
{
    plan_t *plan = &self->plan;
    size_t count = self->drafts->groups->len;
    uint32_t *numbers = g_new(uint32_t, count);
    plan->groups = g_new(plan_group_t, count);
    for (size_t i = 0; i < count; i++) {
        group_draft_t *draft = loader_group(self, i);
        numbers[i] =
            filter_group(&draft->plan, class_numbers) ? (uint32_t)plan->group_count++ : DROPPED;
        if (numbers[i] == DROPPED)
            continue;
        plan->groups[numbers[i]] = draft->plan;
        draft->plan = (plan_group_t){0};
        loader_group(self, numbers[i])->load = draft->load;
    }
    return numbers;
}

/* A group that waited for a dropped one waits for what that one waited for. */
static void move_dependencies(scenario_t *self, const uint32_t *numbers)
{
    const graph_t *declared = self->drafts->group_graph;
    size_t count = self->drafts->groups->len;
    self->plan.group_graph = graph_new(self->plan.group_count);
    g_autofree uint32_t *pending = g_new(uint32_t, count);
    g_autofree uint32_t *seen_by = g_new0(uint32_t, count);
    for (uint32_t group = 0; group < count; group++) {
        size_t waiting = 0;
        if (numbers[group] != DROPPED)
            pending[waiting++] = group;
        while (waiting > 0) {
            graph_nodes_t before = graph_dependencies(declared, pending[--waiting]);
            for (const uint32_t *node = before.nodes; before.count-- > 0; node++) {
                if (numbers[*node] != DROPPED)
                    graph_add(self->plan.group_graph, numbers[group], numbers[*node]);
                else if (seen_by[*node] != group + 1)
                    pending[waiting++] = *node;
                seen_by[*node] = group + 1;
            }
        }
    }
}

bool tags_apply(scenario_t *self, GError **error)
{
    if (!check_tags_exist(self, error))
        return false;
    g_autofree uint32_t *class_numbers = move_classes(self);
    g_autofree uint32_t *group_numbers = move_groups(self, class_numbers);
    move_dependencies(self, group_numbers);
    for (size_t i = 0; i < self->plan.group_count; i++)
        if (self->plan.groups[i].phase == PHASE_MAIN)
            return true;
    return error_set(error, "%s: --tags and --exclude-tags leave no task to run",
                     loader_file_name(self));
}
