/* throng.csv, and the check that every user has its own row and certificate. */
#include <lauxlib.h>

#include "common/base/text.h"
#include "common/base/units.h"
#include "common/scenario/loader.h"

enum { MAX_DATA_FILES = 1000, MAX_SKIP = 1000000 };

static char read_delimiter(const fields_t *fields)
{
    g_autofree char *text = fields_text(fields, "delimiter");
    if (!text)
        return '\0';
    if (text[1] || strchr("\"\r\n", text[0]))
        fields_fail(fields, "delimiter must be one character, such as \";\" or \"\\t\"");
    return text[0];
}

static void read_options(const fields_t *fields, data_draft_t *draft)
{
    static const char *const keys[] = {"mode", "when_empty", "delimiter", "encoding",
                                       "skip", "columns",    NULL};
    static const char *const policies[] = {"stop_user", "stop_test", NULL};
    if (!lua_isnil(fields->lua, fields->table))
        fields_allow(fields, keys, 0);
    draft->plan.mode = fields_choice(fields, "mode", plan_data_mode_names, DATA_CYCLE);
    int policy = fields_choice(fields, "when_empty", policies, -1);
    draft->plan.may_run_out = policy >= 0;
    draft->plan.stops_test = policy == 1;
    draft->delimiter = read_delimiter(fields);
    draft->encoding = fields_text(fields, "encoding");
    draft->skip = fields_integer(fields, "skip", 0, MAX_SKIP, -1);
    draft->columns = fields_texts(fields, "columns");
    if (draft->columns && !*draft->columns)
        fields_fail(fields, "columns is empty");
}

/* Each declaration hands out the rows by itself, so a second one would use them again. */
static void check_used_once(scenario_t *self, const fields_t *fields, const plan_data_t *data)
{
    GBytes *content = bundle_find(self->bundle, data->path);
    const data_draft_t *drafts = (const void *)self->drafts->data->data;
    for (const data_draft_t *other = drafts; &other->plan != data; other++)
        if (other->plan.mode == DATA_ONCE && bundle_find(self->bundle, other->plan.path) == content)
            fields_fail(fields, "its rows are already handed out once at %s; share that object",
                        other->plan.where);
}

void data_declare(scenario_t *self, const fields_t *call)
{
    size_t index = self->drafts->data->len;
    data_draft_t *draft = loader_append(self->drafts->data);
    draft->plan.where = g_strdup(call->where);
    fields_t fields = fields_inside(call, "throng.csv");
    if (index == MAX_DATA_FILES)
        fields_fail(&fields, "one data file too many; the limit is %d", MAX_DATA_FILES);
    lua_pushvalue(call->lua, 1);
    draft->plan.path = fields_pop_text(&fields, "the path");
    read_options(&fields, draft);
    if (!fields_ok(&fields))
        return;
    g_autoptr(GError) error = NULL;
    if (!bundle_get(self->bundle, draft->plan.path, &error))
        fields_fail(&fields, "%s", error->message);
    else if (draft->plan.mode == DATA_ONCE)
        check_used_once(self, &fields, &draft->plan);
    *(size_t *)lua_newuserdata(call->lua, sizeof index) = index;
    luaL_setmetatable(call->lua, SCENARIO_DATA_TYPE);
}

static const char *describe_cap(const plan_t *plan)
{
    for (size_t i = 0; i < plan->group_count; i++)
        if (plan->groups[i].open)
            return " (a rate counts as its max_users, or --users)";
    return "";
}

static bool check_rows(const plan_t *plan, const plan_data_t *data, int64_t users, GError **error)
{
    int64_t rows = (int64_t)table_row_count(data->table);

    if (data->mode == DATA_PER_USER && rows < users)
        return error_set(error,
                         "%s: too few rows for per_user: %s has %s row%s, and %s users can "
                         "run at once%s",
                         data->where, data->path, units_count(rows).text, text_plural(rows),
                         units_count(users).text, describe_cap(plan));
    return true;
}

static bool check_certificates(const scenario_t *self, int64_t users, GError **error)
{
    for (size_t i = 0; i < self->plan.class_count; i++) {
        const plan_class_t *class = &self->plan.classes[i];
        int64_t count = (int64_t) class->http.identity_count;
        if (loader_class(self, i)->certificate_each && count < users)
            return error_set(error,
                             "%s: class \"%s\": client_cert has files for ids 1 to %s, and "
                             "%s users can run at once%s",
                             class->where, class->name, units_count(count).text,
                             units_count(users).text, describe_cap(&self->plan));
    }
    return true;
}

bool data_build(scenario_t *self, GError **error)
{
    plan_t *plan = &self->plan;
    int64_t users = plan_most_users(plan);
    plan->data = g_new(plan_data_t, self->drafts->data->len);
    for (size_t i = 0; i < self->drafts->data->len; i++) {
        data_draft_t *draft = &g_array_index(self->drafts->data, data_draft_t, i);
        plan_data_t *data = &plan->data[plan->data_count++];
        *data = draft->plan;
        draft->plan = (plan_data_t){0};
        table_options_t options = {draft->delimiter, draft->encoding, draft->skip,
                                   (const char *const *)draft->columns};
        data->table = table_new(data->path, bundle_find(self->bundle, data->path), &options, error);
        if (!data->table || !check_rows(plan, data, users, error))
            return false;
    }
    return check_certificates(self, users, error);
}
