/* A class's steps, and the graph that their dependencies make. */
#include "common/base/units.h"
#include "common/scenario/loader.h"

enum { MAX_PRIORITY = 1000000000, MAX_PATTERN_TESTS = 2000000 };

typedef struct {
    char **depends_on, **depends_on_groups;
} needs_t;

typedef struct {
    drafts_t *drafts;
    const fields_t *fields;
    plan_class_t *class;
    needs_t *needs;
    names_t *step_names, *group_names;
    GHashTable *groups;   /* name -> GArray of the numbers of its steps */
    GHashTable *patterns; /* the same, for each pattern that has been matched */
} step_reader_t;

static GHashTable *members_table_new(void)
{
    return g_hash_table_new_full(g_str_hash, g_str_equal, g_free, (GDestroyNotify)g_array_unref);
}

static GArray *members_add(GHashTable *table, const char *name)
{
    GArray *members = g_array_new(FALSE, FALSE, sizeof(uint32_t));
    g_hash_table_insert(table, g_strdup(name), members);
    return members;
}

static void join_groups(step_reader_t *self, const fields_t *entry, uint32_t step)
{
    g_auto(GStrv) groups = fields_texts(entry, "groups");
    for (char **name = groups; name && *name; name++) {
        GArray *members = g_hash_table_lookup(self->groups, *name);
        if (!members) {
            members = members_add(self->groups, *name);
            names_add(self->group_names, *name, entry);
        }
        g_array_append_val(members, step);
    }
}

static void read_step(step_reader_t *self)
{
    static const char *const keys[] = {"name",   "run",      "depends_on", "depends_on_groups",
                                       "groups", "priority", "always_run", NULL};
    size_t index = self->class->step_count++;
    plan_step_t *step = &self->class->steps[index];
    fields_t entry = fields_of_entry(self->fields, "step", index, &step->where);
    fields_allow(&entry, keys, 0);
    step->name = fields_name(&entry, NULL);
    names_add(self->step_names, step->name, &entry);
    step->priority = (int)fields_integer(&entry, "priority", -MAX_PRIORITY, MAX_PRIORITY, 0);
    step->always_run = fields_boolean(&entry, "always_run", false);
    step->run = fields_function(&entry, "run");
    if (step->run == PLAN_NO_FUNCTION)
        fields_fail(&entry, "run is missing: add run = function(u) ... end");
    self->needs[index].depends_on = fields_texts(&entry, "depends_on");
    self->needs[index].depends_on_groups = fields_texts(&entry, "depends_on_groups");
    join_groups(self, &entry, (uint32_t)index);
}

static GRegex *compile_whole(const char *pattern, const fields_t *entry)
{
    /* Alone first, so that a message quotes the pattern as it was written. */
    g_autoptr(GError) error = NULL;
    g_autoptr(GRegex) alone = g_regex_new(pattern, 0, 0, &error);
    g_autofree char *anchored = g_strdup_printf("\\A(?:%s)\\z", pattern);
    GRegex *whole = alone ? g_regex_new(anchored, 0, 0, &error) : NULL;
    if (!whole)
        fields_fail(entry, "depends_on_groups: %s", error->message);
    return whole;
}

static GArray *match_groups(step_reader_t *self, const char *pattern, const fields_t *entry)
{
    GArray *matched = members_add(self->patterns, pattern);
    size_t tests = (size_t)g_hash_table_size(self->patterns) * g_hash_table_size(self->groups);
    if (tests > MAX_PATTERN_TESTS)
        fields_fail(entry, "too many patterns: patterns times groups is at most %s",
                    units_count(MAX_PATTERN_TESTS).text);
    g_autoptr(GRegex) regex = compile_whole(pattern, entry);
    GHashTableIter groups;
    void *name, *value;
    g_hash_table_iter_init(&groups, self->groups);
    while (fields_ok(entry) && g_hash_table_iter_next(&groups, &name, &value)) {
        const GArray *members = value;
        g_autoptr(GError) error = NULL;
        if (g_regex_match_full(regex, name, -1, 0, 0, NULL, &error))
            g_array_append_vals(matched, members->data, members->len);
        else if (error)
            fields_fail(entry, "depends_on_groups: %s", error->message);
    }
    return matched;
}

/* The steps of the group with this name, or else of every group that it matches as a pattern. */
static const GArray *find_members(step_reader_t *self, const char *text, const fields_t *entry)
{
    const GArray *members = g_hash_table_lookup(self->groups, text);
    if (!members)
        members = g_hash_table_lookup(self->patterns, text);
    if (!members && strpbrk(text, "\\^$.|?*+()[]{}"))
        members = match_groups(self, text, entry);
    return members;
}

static void depend(step_reader_t *self, uint32_t step, uint32_t dependency, const fields_t *entry)
{
    resolve_count(self->drafts, 1, entry);
    graph_add(self->class->step_graph, step, dependency);
}

static void resolve_step(step_reader_t *self, uint32_t index)
{
    const plan_step_t *step = &self->class->steps[index];
    fields_t entry = fields_inside(self->fields, "step \"%s\"", step->name);
    entry.where = step->where;
    g_autofree char *subject = g_strconcat(entry.subject, ": depends on", NULL);
    GString *problems = self->drafts->problems;

    for (char **name = self->needs[index].depends_on; name && *name; name++) {
        uint32_t other;
        if (names_find(self->step_names, *name, &other))
            depend(self, index, other, &entry);
        else
            names_report_unknown(self->step_names, *name, step->where, subject, problems);
    }
    for (char **name = self->needs[index].depends_on_groups; name && *name && fields_ok(&entry);
         name++) {
        const GArray *members = find_members(self, *name, &entry);
        if (!members || members->len == 0)
            names_report_unknown(self->group_names, *name, step->where, subject, problems);
        for (size_t i = 0; members && i < members->len; i++)
            if (g_array_index(members, uint32_t, i) != index)
                depend(self, index, g_array_index(members, uint32_t, i), &entry);
    }
}

static void resolve_steps(step_reader_t *self)
{
    plan_class_t *class = self->class;
    class->step_graph = graph_new(class->step_count);
    g_autofree int *priorities = g_new(int, class->step_count);
    for (uint32_t i = 0; i < class->step_count && fields_ok(self->fields); i++) {
        resolve_step(self, i);
        priorities[i] = class->steps[i].priority;
    }
    if (!fields_ok(self->fields))
        return;
    GString *problems = self->drafts->problems;
    names_report_cycles(self->step_names, class->step_graph, self->fields->subject, problems);
    if (problems->len == 0)
        class->step_order = graph_order(class->step_graph, priorities);
}

void steps_read(scenario_t *self, const fields_t *fields, plan_class_t *class)
{
    size_t count = fields_push_list(fields, "steps", LOADER_MAX_ENTRIES);
    if (count == 0)
        return;
    class->steps = g_new0(plan_step_t, count);
    g_autofree needs_t *needs = g_new0(needs_t, count);
    g_autoptr(names_t) step_names = names_new("step");
    g_autoptr(names_t) group_names = names_new("group");
    g_autoptr(GHashTable) groups = members_table_new();
    g_autoptr(GHashTable) patterns = members_table_new();
    step_reader_t steps = {self->drafts, fields,      class,  needs,
                           step_names,   group_names, groups, patterns};

    for (size_t i = 0; i < count && fields_ok(fields); i++) {
        lua_rawgeti(fields->lua, -1, (int)i + 1);
        read_step(&steps);
        lua_pop(fields->lua, 1);
    }
    lua_pop(fields->lua, 1);
    resolve_steps(&steps);
    for (size_t i = 0; i < count; i++) {
        g_strfreev(needs[i].depends_on);
        g_strfreev(needs[i].depends_on_groups);
    }
}
