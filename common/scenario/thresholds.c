/* throng.threshold, and the --threshold options that follow those in the plan. */
#include "common/base/text.h"
#include "common/scenario/loader.h"

enum { MAX_THRESHOLDS = 1000 };

static void read_scopes(const fields_t *fields, filter_t *filter)
{
    for (scope_t scope = 0; scope < SCOPES; scope++) {
        g_autofree char *name = fields_text(fields, filter_scope_name(scope));
        if (name)
            filter_set(filter, scope, name);
    }
}

static void add_threshold(scenario_t *self, const fields_t *fields, const char *expression)
{
    drafts_t *drafts = self->drafts;
    g_autoptr(GError) error = NULL;
    threshold_t threshold = {0};
    filter_t scopes = {0};
    read_scopes(fields, &scopes);
    bool parsed = threshold_parse_scoped(&threshold, expression, &scopes, &error);
    filter_clear(&scopes);
    if (!parsed) {
        fields_fail(fields, "%s", error->message);
        return;
    }
    threshold.window = fields_period(fields, "window", threshold.window);
    threshold.abort = fields_boolean(fields, "abort", threshold.abort);
    if (!threshold_check(&threshold, &error))
        fields_fail(fields, "%s", error->message);
    if (drafts->thresholds->len == MAX_THRESHOLDS)
        fields_fail(fields, "one threshold too many; the limit is %d", MAX_THRESHOLDS);
    g_array_append_val(drafts->thresholds, threshold);
    g_ptr_array_add(drafts->threshold_wheres, g_strdup(fields->where));
}

void thresholds_declare(scenario_t *self, const fields_t *call)
{
    static const char *const keys[] = {SCOPE_NAMES, "window", "abort", NULL};
    fields_t fields = fields_inside(call, "throng.threshold");
    lua_State *lua = call->lua;
    bool listed = lua_istable(lua, fields.table);
    size_t count = listed ? lua_objlen(lua, fields.table) : 1;
    if (listed)
        fields_allow(&fields, keys, count);
    if (count == 0)
        fields_fail(&fields, "the expression is missing, as in { \"p95 < 300ms\" }");
    for (size_t i = 0; i < count && fields_ok(&fields); i++) {
        if (listed)
            lua_rawgeti(lua, fields.table, (int)i + 1);
        else
            lua_pushvalue(lua, fields.table);
        g_autofree char *expression = fields_pop_text(&fields, "the expression");
        if (expression)
            add_threshold(self, &fields, expression);
    }
    lua_pushnil(lua);
}

static bool is_in_plan(const plan_t *plan, const char *group)
{
    for (size_t i = 0; i < plan->group_count; i++)
        if (g_str_equal(plan->groups[i].name, group))
            return true;
    return false;
}

static bool check_group(scenario_t *self, const threshold_t *threshold, const char *where,
                        GError **error)
{
    const char *group = threshold->filter.names[SCOPE_GROUP];
    if (!group || is_in_plan(&self->plan, group))
        return true;
    g_autofree char *subject = g_strdup_printf("threshold \"%s\":", threshold->expression);
    uint32_t number;
    if (names_find(self->drafts->group_names, group, &number))
        return error_set(error, "%s: %s the tag options leave group \"%s\" nothing to run", where,
                         subject, group);
    g_autoptr(GString) problem = g_string_new(NULL);
    names_report_unknown(self->drafts->group_names, group, where, subject, problem);
    return error_set(error, "%s", g_strchomp(problem->str));
}

static bool check_step(const plan_t *plan, const threshold_t *threshold, const char *where,
                       GError **error)
{
    const char *step = threshold->filter.names[SCOPE_STEP];
    if (!step)
        return true;
    g_autoptr(GPtrArray) known = g_ptr_array_new_null_terminated(1, NULL, TRUE);
    for (const plan_class_t *class = plan->classes; class < plan->classes + plan->class_count;
         class ++)
        for (size_t i = 0; i < class->step_count; i++)
            g_ptr_array_add(known, class->steps[i].name);
    if (g_strv_contains((const char **)known->pdata, step))
        return true;
    g_autofree char *shown = text_printable(view_of(step));
    g_autofree char *suggestion = fields_suggest(step, (const char **)known->pdata);
    return error_set(error, "%s: threshold \"%s\": unknown step \"%s\"%s", where,
                     threshold->expression, shown, suggestion);
}

bool thresholds_build(scenario_t *self, GError **error)
{
    drafts_t *drafts = self->drafts;
    for (size_t i = 0; i < self->settings->thresholds->len; i++) {
        threshold_t threshold = {0};
        if (!threshold_parse(&threshold, self->settings->thresholds->pdata[i], error))
            return false;
        g_array_append_val(drafts->thresholds, threshold);
        g_ptr_array_add(drafts->threshold_wheres, g_strdup("--threshold"));
    }
    plan_t *plan = &self->plan;
    g_autoptr(GArray) bound = g_array_new(FALSE, FALSE, sizeof(threshold_t));
    g_array_set_clear_func(bound, (GDestroyNotify)threshold_clear);
    for (size_t i = 0; i < drafts->thresholds->len; i++) {
        const threshold_t *threshold = &g_array_index(drafts->thresholds, threshold_t, i);
        const char *where = drafts->threshold_wheres->pdata[i];
        if (!check_group(self, threshold, where, error) ||
            !check_step(plan, threshold, where, error))
            return false;
        if (!monitors_bind(self, threshold, bound, error)) {
            g_prefix_error(error, "%s: threshold \"%s\": ", where, threshold->expression);
            return false;
        }
    }
    plan->thresholds = g_array_steal(bound, &plan->threshold_count);
    return true;
}
