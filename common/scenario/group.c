/* throng.group: a group as it is declared, before the load options apply. */
#include "common/scenario/loader.h"

#define MAX_COUNT INT64_C(1000000000000000)

/* The key that the first stage sets decides whether the group is open. */
static void read_stage(const fields_t *stage, plan_group_t *group)
{
    static const char *const keys[] = {"users", "rate", "over", NULL};
    fields_allow(stage, keys, 0);
    fields_exclude(stage, "users", "rate");
    if (group->curve.count == 1)
        group->open = fields_has(stage, "rate");
    if (fields_has(stage, group->open ? "users" : "rate"))
        fields_fail(stage, "stages move either users or rate, not both");
    if (!fields_has(stage, "users") && !fields_has(stage, "rate"))
        fields_fail(stage, "users or rate is missing: the level to move to");
    if (!fields_has(stage, "over"))
        fields_fail(stage, "over is missing: how long the move takes, or 0 for a jump");

    double level = group->open ? fields_rate(stage, "rate", 0)
                               : (double)fields_integer(stage, "users", 0, PLAN_MAX_USERS, 0);
    usec_t end = group->curve.points[group->curve.count - 1].at + fields_duration(stage, "over", 0);
    curve_add(&group->curve, end, level);
}

static void read_stages(const fields_t *fields, plan_group_t *group)
{
    size_t count = fields_push_list(fields, "stages", LOADER_MAX_ENTRIES);
    if (count == 0)
        return;
    group->staged = true;
    curve_add(&group->curve, 0, 0);
    for (size_t i = 0; i < count && fields_ok(fields); i++) {
        lua_rawgeti(fields->lua, -1, (int)i + 1);
        fields_t stage = fields_inside(fields, "stage %zu", i + 1);
        read_stage(&stage, group);
        lua_pop(fields->lua, 1);
    }
    lua_pop(fields->lua, 1);
    usec_t total = group->curve.points[group->curve.count - 1].at;
    if (total == 0 || total > FIELDS_MAX_DURATION)
        fields_fail(fields, "the stages must add up to more than zero, and at most a year");
    if (curve_peak(&group->curve) == 0)
        fields_fail(fields, "the stages never rise above 0");
}

static void check_combinations(const fields_t *fields)
{
    static const char *const clashes[][2] = {
        {"users", "stages"},      {"users", "shape"},      {"rate", "stages"},
        {"rate", "shape"},        {"stages", "shape"},     {"ramp_up", "spawn_rate"},
        {"ramp_up", "stages"},    {"ramp_up", "shape"},    {"spawn_rate", "rate"},
        {"spawn_rate", "stages"}, {"spawn_rate", "shape"},
    };
    if (fields_has(fields, "users") && fields_has(fields, "rate"))
        fields_fail(fields, "both users and rate are set; max_users caps the users of a rate");
    for (size_t i = 0; i < G_N_ELEMENTS(clashes); i++)
        fields_exclude(fields, clashes[i][0], clashes[i][1]);
}

static void read_open_model(const fields_t *fields, plan_group_t *group)
{
    static const char *const arrivals[] = {"even", "poisson", NULL};
    group->users = fields_integer(fields, "max_users", 1, PLAN_MAX_USERS, 0);
    group->poisson = fields_choice(fields, "arrivals", arrivals, 0) == 1;
    if (fields_has(fields, "loops"))
        fields_fail(fields, "loops is for users; limit a rate with iterations or duration");
}

static void read_closed_model(const fields_t *fields, plan_group_t *group)
{
    group->users = fields_integer(fields, "users", 1, PLAN_MAX_USERS, 0);
    group->loops = fields_integer(fields, "loops", 1, MAX_COUNT, 0);
    group->spawn_rate = fields_rate(fields, "spawn_rate", 0);
    if (fields_has(fields, "spawn_rate") && group->spawn_rate == 0)
        fields_fail(fields, "spawn_rate must be above 0");
    if (fields_has(fields, "max_users") || fields_has(fields, "arrivals"))
        fields_fail(fields, "max_users and arrivals are for a group with a rate");
}

static void read_load(const fields_t *fields, group_draft_t *draft)
{
    plan_group_t *group = &draft->plan;
    check_combinations(fields);
    group->open = fields_has(fields, "rate");
    draft->load.rate = fields_rate(fields, "rate", 0);
    if (group->open && draft->load.rate == 0)
        fields_fail(fields, "rate must be above 0");
    read_stages(fields, group);
    group->shape = fields_function(fields, "shape");
    draft->load.ramp_up = fields_duration(fields, "ramp_up", SETTING_UNSET);
    (group->open ? read_open_model : read_closed_model)(fields, group);

    group->delay = fields_duration(fields, "delay", 0);
    group->duration = fields_period(fields, "duration", NEVER);
    group->iterations = fields_integer(fields, "iterations", 1, MAX_COUNT, 0);
}

static size_t length_of(char **names)
{
    return names ? g_strv_length(names) : 0;
}

void group_declare(scenario_t *self, const fields_t *call)
{
    static const char *const keys[] = {
        "name",   "classes",  "phase",    "depends_on", "users", "ramp_up",   "spawn_rate",
        "delay",  "duration", "loops",    "iterations", "rate",  "max_users", "arrivals",
        "stages", "shape",    "on_error", "same_user",  NULL};
    fields_t fields = fields_inside(call, "throng.group");
    group_draft_t *draft = loader_append(self->drafts->groups);
    plan_group_t *group = &draft->plan;
    group->where = g_strdup(call->where);
    group->phase = fields_choice(&fields, "phase", plan_phase_names, PHASE_MAIN);
    group->name = fields_name(&fields, plan_phase_names[group->phase]);
    if (!group->name)
        return;
    fields = fields_inside(call, "group \"%s\"", group->name);
    fields_allow(&fields, keys, 0);
    names_add(self->drafts->group_names, group->name, &fields);

    draft->class_names = fields_texts(&fields, "classes");
    if (draft->class_names ? !*draft->class_names : group->phase != PHASE_MAIN)
        fields_fail(&fields, "classes must name at least one class");
    draft->depends_on = fields_texts(&fields, "depends_on");
    resolve_count(self->drafts, length_of(draft->class_names) + length_of(draft->depends_on),
                  &fields);
    read_load(&fields, draft);
    group->on_error = fields_choice(&fields, "on_error", plan_on_error_names, ON_ERROR_CONTINUE);
    group->same_user = fields_boolean(&fields, "same_user", true);
    lua_pushstring(call->lua, group->name);
}
