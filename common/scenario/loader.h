/* What the files of the loader share. A script's declarations become drafts, which are then
 * linked to each other, narrowed by the tag options and moved into the plan. */
#pragma once

#include "common/scenario/fields.h"
#include "common/scenario/names.h"
#include "common/scenario/scenario.h"

#define WAIT_TYPE "throng.wait"   /* userdata: a plan_wait_t */
#define LOADER_MAX_ENTRIES 100000 /* tasks or steps in a class, stages in a group */

/* How tags stand with --tags and --exclude-tags. The higher value wins. */
typedef enum { TAGS_UNMATCHED, TAGS_INCLUDED, TAGS_EXCLUDED } tag_match_t;

typedef struct {
    plan_class_t plan;
    tag_match_t match, *task_matches;
    bool certificate_each; /* client_cert is a pattern, which promises one for each user */
    bool in_main_phase, in_other_phase;
} class_draft_t;

/* What a group's curve is made from, beside its users and spawn_rate, which are 0 if not given. */
typedef struct {
    usec_t ramp_up; /* or SETTING_UNSET */
    double rate;

    bool implicit; /* the scenario did not declare the group */
} group_load_t;

typedef struct {
    plan_group_t plan;
    char **class_names, **depends_on;
    group_load_t load;
} group_draft_t;

typedef struct {
    plan_data_t plan;
    char delimiter;
    char *encoding, **columns;
    int64_t skip;
} data_draft_t;

typedef struct {
    GArray *classes, *groups, *data; /* of drafts */
    GArray *thresholds;              /* of threshold_t */
    GPtrArray *threshold_wheres;
    GArray *endpoints, *monitors; /* of monitor_endpoint_t and monitor_t */
    names_t *class_names, *group_names, *tags;
    graph_t *group_graph;
    size_t reference_count;
    GError *error;     /* the first bad declaration; kept here so that no pcall hides it */
    GString *problems; /* unknown names and cycles, which are reported together, one a line */
} drafts_t;

struct scenario {
    bundle_t *bundle;
    const settings_t *settings;
    sandbox_t *sandbox;
    plan_t plan;
    drafts_t *drafts;    /* NULL once the scenario has loaded */
    GPtrArray *scripts;  /* the names of the Lua files in use */
    char *first_path_at; /* where they first request a bare path, or NULL */
};

static inline const char *loader_file_name(const scenario_t *self)
{
    return bundle_file(self->bundle, 0)->name;
}

static inline class_draft_t *loader_class(const scenario_t *self, size_t index)
{
    return &g_array_index(self->drafts->classes, class_draft_t, index);
}

static inline group_draft_t *loader_group(const scenario_t *self, size_t index)
{
    return &g_array_index(self->drafts->groups, group_draft_t, index);
}

/* Adds a zeroed element to an array of drafts. */
static inline void *loader_append(GArray *drafts)
{
    g_array_set_size(drafts, drafts->len + 1);
    return drafts->data + (size_t)(drafts->len - 1) * g_array_get_element_size(drafts);
}

/* module.c: pushes the table that `require "throng"` returns. */
void module_push(scenario_t *self);

/* Whether the scenario has made a counter, timer or gauge of this name. */
bool module_has_metric(const scenario_t *self, const char *name);

/* sources.c: `require`, throng.file, and the search for files that only a running user needs. */
bool sources_compile(scenario_t *self, lua_State *lua, const char *name, GError **error);
int sources_require(lua_State *lua);
int sources_file(lua_State *lua);
bool sources_gather(scenario_t *self, GError **error);

/* Each reads the table of one declaration. */
void class_declare(scenario_t *self, const fields_t *call);
void group_declare(scenario_t *self, const fields_t *call);
void data_declare(scenario_t *self, const fields_t *call);
void proto_declare(scenario_t *self, const fields_t *call);
void monitors_declare(scenario_t *self, const fields_t *call);
void thresholds_declare(scenario_t *self, const fields_t *call);

/* Counts references to steps, groups or classes, and fails `fields` when there are too many. */
void resolve_count(drafts_t *drafts, size_t references, const fields_t *fields);

/* Parts of a class. */
void steps_read(scenario_t *self, const fields_t *fields, plan_class_t *class);
void http_options_read(scenario_t *self, const fields_t *fields, class_draft_t *class);
tag_match_t tags_read(scenario_t *self, const fields_t *fields);

/* Once the script has run, in this order. */
bool resolve_groups(scenario_t *self, GError **error);
bool tags_apply(scenario_t *self, GError **error);
bool schedule_build(scenario_t *self, GError **error);
bool data_build(scenario_t *self, GError **error);
bool monitors_build(scenario_t *self, GError **error);
bool thresholds_build(scenario_t *self, GError **error);

/* Adds a copy of the threshold to `bound`. If it is about monitors, there is one for each. */
bool monitors_bind(const scenario_t *self, const threshold_t *threshold, GArray *bound,
                   GError **error);

/* The users that a group's classes can supply: PLAN_MAX_USERS unless all have a fixed_count. */
int64_t schedule_capacity(const plan_t *plan, const plan_group_t *group);
