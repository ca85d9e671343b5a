/* Turns the names in group declarations into class numbers and the graph of groups. */
#include "common/base/units.h"
#include "common/scenario/loader.h"

enum { MAX_REFERENCES = 1000000 };

void resolve_count(drafts_t *drafts, size_t references, const fields_t *fields)
{
    drafts->reference_count += references;
    if (drafts->reference_count > MAX_REFERENCES)
        fields_fail(fields, "too many dependencies and classes in groups; the limit is %s",
                    units_count(MAX_REFERENCES).text);
}

static void add_class(scenario_t *self, plan_group_t *group, uint32_t number)
{
    group->classes[group->class_count++] = number;
    class_draft_t *class = loader_class(self, number);
    *(group->phase == PHASE_MAIN ? &class->in_main_phase : &class->in_other_phase) = true;
}

static void resolve_named_classes(scenario_t *self, group_draft_t *draft)
{
    drafts_t *drafts = self->drafts;
    plan_group_t *group = &draft->plan;
    g_autofree char *subject = g_strdup_printf("group \"%s\":", group->name);
    g_autoptr(GHashTable) seen = g_hash_table_new(g_str_hash, g_str_equal);
    group->classes = g_new(uint32_t, g_strv_length(draft->class_names));
    for (char **name = draft->class_names; *name; name++) {
        uint32_t number;
        if (!names_find(drafts->class_names, *name, &number))
            names_report_unknown(drafts->class_names, *name, group->where, subject,
                                 drafts->problems);
        else if (g_hash_table_add(seen, *name))
            add_class(self, group, number);
        else
            g_string_append_printf(drafts->problems, "%s: %s class \"%s\" is listed twice\n",
                                   group->where, subject, *name);
    }
}

/* A group that names no classes gets those that setup and teardown do not use. */
static void resolve_other_classes(scenario_t *self, plan_group_t *group)
{
    group->classes = g_new(uint32_t, self->drafts->classes->len);
    for (uint32_t i = 0; i < self->drafts->classes->len; i++)
        if (!loader_class(self, i)->in_other_phase)
            add_class(self, group, i);
    if (group->class_count == 0)
        g_string_append_printf(self->drafts->problems,
                               "%s: setup and teardown use every class, which leaves none for the "
                               "main phase; declare a group that names its classes\n",
                               group->where);
}

/* Phases already run in order, so only a dependency within one phase becomes an edge. */
static void resolve_dependencies(scenario_t *self, uint32_t index)
{
    drafts_t *drafts = self->drafts;
    const plan_group_t *group = &loader_group(self, index)->plan;
    g_autofree char *subject = g_strdup_printf("group \"%s\": depends on", group->name);
    for (char **name = loader_group(self, index)->depends_on; name && *name; name++) {
        uint32_t other;
        if (!names_find(drafts->group_names, *name, &other)) {
            names_report_unknown(drafts->group_names, *name, group->where, subject,
                                 drafts->problems);
            continue;
        }
        plan_phase_t phase = loader_group(self, other)->plan.phase;
        if (phase == group->phase)
            graph_add(drafts->group_graph, index, other);
        else if (phase > group->phase)
            g_string_append_printf(drafts->problems,
                                   "%s: %s \"%s\", which runs later, in the %s phase\n",
                                   group->where, subject, *name, plan_phase_names[phase]);
    }
}

static bool add_main_group_if_missing(scenario_t *self, GError **error)
{
    for (size_t i = 0; i < self->drafts->groups->len; i++)
        if (loader_group(self, i)->plan.phase == PHASE_MAIN)
            return true;
    group_draft_t *draft = loader_append(self->drafts->groups);
    draft->load = (group_load_t){.ramp_up = SETTING_UNSET, .implicit = true};
    draft->plan = (plan_group_t){.name = g_strdup("main"),
                                 .where = g_strdup(loader_class(self, 0)->plan.where),
                                 .phase = PHASE_MAIN,
                                 .duration = NEVER,
                                 .same_user = true};
    fields_t place = {.where = draft->plan.where, .subject = "the main phase", .error = error};
    return names_add(self->drafts->group_names, "main", &place);
}

bool resolve_groups(scenario_t *self, GError **error)
{
    drafts_t *drafts = self->drafts;
    if (drafts->classes->len == 0)
        return error_set(error, "%s: the scenario declares no class; add throng.user { ... }",
                         loader_file_name(self));
    if (!add_main_group_if_missing(self, error))
        return false;
    drafts->group_graph = graph_new(drafts->groups->len);
    for (uint32_t i = 0; i < drafts->groups->len; i++) {
        if (loader_group(self, i)->class_names)
            resolve_named_classes(self, loader_group(self, i));
        resolve_dependencies(self, i);
    }
    for (size_t i = 0; i < drafts->groups->len; i++)
        if (!loader_group(self, i)->class_names)
            resolve_other_classes(self, &loader_group(self, i)->plan);
    names_report_cycles(drafts->group_names, drafts->group_graph, "", drafts->problems);
    return drafts->problems->len == 0 || error_set(error, "%s", g_strchomp(drafts->problems->str));
}
