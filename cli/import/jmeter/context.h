/* The state of one conversion of a plan, which every part of the importer reads and adds to.
 * Statements are made in the order in which they run. */
#pragma once

#include "cli/import/jmeter/element.h"
#include "cli/import/scenario_builder.h"

/* What the start of a plan's code depends on in the rest of it. A plan is converted twice: first
 * only to fill this in. */
typedef struct {
    GHashTable *written, *read; /* names of variables */
    GHashTable *origins;        /* "http://host:port" -> its requests; NULL the second time */
    char *main_origin, *main_origin_lua;
} jmx_survey_t;

/* The state of the thread group that is being converted. */
typedef struct {
    const element_t *element;
    const char *users;         /* Lua */
    GPtrArray *on_start;       /* statements */
    GHashTable *set;           /* the variables that are sure to have a value by now */
    GHashTable *usual_headers; /* the header items that are in u.headers */
    int conditions;            /* how many enclosing blocks may be passed over */
    int closures;              /* how many functions enclose the statement within the flow */
    int loop_closures;         /* the same at the innermost loop; -1 outside any */
    const char *pass;          /* Lua: which pass of the innermost loop this is */
} jmx_group_t;

typedef struct {
    scenario_builder_t *builder;
    lua_writer_t *writer;
    jmx_survey_t *survey;
    guint group_count;
    const char *sharing_group; /* Lua: its name; NULL if no variable needs it */
    GHashTable *config;        /* the plan's variables: name -> jmx_value_t */
    GHashTable *slots;         /* an address -> the key in u.vars for the state of what is there */
    GHashTable *files;         /* what loads a file -> the Lua variable that holds it */
    GPtrArray *loads;          /* the statements that load them */
    GPtrArray *scope;          /* the elements that apply to a sampler here, outermost first */
    jmx_group_t *group;        /* NULL while the code that runs at load is made */
    GError *failure;
} jmx_t;

/* Reports what cannot be carried over, with the element's place in the plan. */
void jmx_gap(jmx_t *self, const element_t *element, const char *format, ...) G_GNUC_PRINTF(3, 4);

/* A Lua key for state that each user keeps for `site`. */
const char *jmx_slot(jmx_t *self, const element_t *element, const void *site);

/* Lua that counts 1, 2, 3, for each user or over the group. */
const char *jmx_count(jmx_t *self, const element_t *element, const void *site, bool per_user);
