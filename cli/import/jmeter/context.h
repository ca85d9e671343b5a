/* The state of one conversion of a plan, which every part of the importer reads and adds to.
 * Statements are made in the order in which they run. */
#pragma once

#include "cli/import/jmeter/element.h"
#include "cli/import/scenario_builder.h"

/* What the start of a plan's code depends on in the rest of it. Trial conversions fill
 * this in. */
typedef struct {
    GHashTable *written, *read; /* names of variables */
    GHashTable *stems;          /* "id" if "id_2" or "id_g1" is read; "id_g" too for the latter */
    bool reads_by_name;         /* a variable whose name is known only during the run */
    GHashTable *properties;     /* the names of those that setup groups set */
    GHashTable *readers;        /* a CSV file -> the thread group that reads it, or NULL if many */
    bool counts_all_users;      /* a timer depends on the threads of every group */
    GHashTable *origins;        /* "http://host:port" -> its requests; NULL unless counting */
    char *main_origin, *main_origin_lua;
} jmx_survey_t;

typedef struct {
    const element_t *element;
    const char *pass; /* Lua: which pass this is, from 1 */
    int closures;     /* how many functions enclose it within the flow */
} jmx_loop_t;

/* The state of the thread group that is being converted. */
typedef struct {
    const element_t *element;
    const char *users;         /* Lua: the most that it has */
    bool is_open;              /* it has a rate, not a number of users */
    bool has_waves;            /* its users may fall and rise again */
    bool repeats;              /* a user may have more than one iteration */
    GPtrArray *locals;         /* declarations above its flow */
    GPtrArray *on_start;       /* statements */
    GPtrArray *on_iteration;   /* statements that begin each one */
    GPtrArray *positions;      /* the slots in which controllers keep their place */
    bool has_variables;        /* u.vars is read */
    GHashTable *seeded;        /* the plan's variables that are copied to u.vars */
    GHashTable *usual_headers; /* name in lower case -> Lua, of those in u.headers */
    GHashTable *shared;        /* what all its samplers must agree on -> the first one's choice */
    int closures;              /* how many functions enclose the statement within the flow */
    jmx_loop_t loop;           /* the innermost, which may be the group itself */
} jmx_group_t;

typedef struct {
    scenario_builder_t *builder;
    lua_writer_t *writer;
    jmx_survey_t *survey;
    guint group_count;
    const char *sharing_group; /* Lua: its name; NULL if no variable needs it */
    GHashTable *config;        /* the plan's variables: name -> jmx_value_t */
    GHashTable *slots;         /* an address -> the key in `u` for the state of what is there */
    GHashTable *files;         /* what loads a file -> the Lua variable that holds it */
    GPtrArray *loads;          /* the statements that load them */
    GPtrArray *other_hosts;    /* Lua: the origins other than the main one */
    GPtrArray *scope;          /* the elements that apply to a sampler here, outermost first */
    jmx_group_t *group;        /* NULL while the code that runs at load is made */
    GError *failure;
} jmx_t;

/* Reports what cannot be carried over, with the element's place in the plan. */
void jmx_gap(jmx_t *self, const element_t *element, const char *format, ...) G_GNUC_PRINTF(3, 4);

/* Reports what is carried over, but may surprise. */
void jmx_note(jmx_t *self, const element_t *element, const char *format, ...) G_GNUC_PRINTF(3, 4);

bool jmx_is_group(const element_t *element);
const char *jmx_phase(const element_t *group);

/* A Lua key for state that each user keeps for `site`. */
const char *jmx_slot(jmx_t *self, const element_t *element, const void *site);

/* Lua for the number of users among whom the element deals out a count. */
const char *jmx_sharers(jmx_t *self, const element_t *element);

/* Lua that counts 1, 2, 3, for each user or over the group. */
const char *jmx_count(jmx_t *self, const element_t *element, const void *site, bool per_user);

/* The outermost element of that type in scope, which is the one that JMeter obeys; or NULL. */
const element_t *jmx_manager(const jmx_t *self, const char *type);
