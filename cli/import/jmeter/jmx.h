/* Converts a JMeter plan. jmx_convert is the way in; the rest is shared by the jmx_*.c files.
 * Statements are made in the order in which they run. */
#pragma once

#include "cli/import/jmeter/element.h"
#include "cli/import/scenario_builder.h"

/* The scenario's statements, or NULL. */
const char *jmx_convert(scenario_builder_t *builder, view_t xml, GError **error);

/* What the start of a plan's code depends on in the rest of it. A plan is converted twice: first
 * only to fill this in. */
typedef struct {
    GHashTable *written, *read; /* names of variables */
    GHashTable *origins;        /* "http://host:port" -> its requests; NULL the second time */
    char *main_origin, *main_origin_code;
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

void jmx_gap(jmx_t *self, const element_t *element, const char *format, ...) G_GNUC_PRINTF(3, 4);

/* jmx_expression.c: text with ${variables} and ${__functions()} */

typedef struct {
    const char *lua;
    const char *usual; /* the value when no -e is given, or NULL if only a run can tell */
    enum { VALUE_LITERAL, VALUE_CONSTANT, VALUE_AT_LOAD, VALUE_AT_USE } when;
    bool is_number;                                       /* otherwise a string */
    enum { SHAPE_TERM, SHAPE_CHAIN, SHAPE_CHOICE } shape; /* a, a .. b, a or b */
} jmx_value_t;

jmx_value_t jmx_literal(jmx_t *self, const char *text);
jmx_value_t jmx_value(jmx_t *self, const element_t *element, const char *text);
jmx_value_t jmx_variable(jmx_t *self, const element_t *element, const char *name);
jmx_value_t jmx_join(jmx_t *self, const jmx_value_t *values, size_t count);
jmx_value_t jmx_as_number(jmx_t *self, jmx_value_t value);
const char *jmx_as_string(jmx_t *self, jmx_value_t value);
const char *jmx_as_operand(jmx_t *self, jmx_value_t value);   /* a string that may take a method */
const char *jmx_as_comparand(jmx_t *self, jmx_value_t value); /* one that may stand beside == */

/* A property as a Lua string, a Lua number, and milliseconds as Lua seconds. */
const char *jmx_string(jmx_t *self, const element_t *element, const char *property);
jmx_value_t jmx_number(jmx_t *self, const element_t *element, const char *property);
const char *jmx_seconds(jmx_t *self, jmx_value_t milliseconds);

/* The value of a property that decides what code is made, so it cannot wait for the run. */
const char *jmx_fixed(jmx_t *self, const element_t *element, const char *property);

/* Returns the Lua for a user's variable that is about to be assigned; `surely` if it gets a value
 * whenever the assignment is reached. */
const char *jmx_assign(jmx_t *self, const char *name, bool surely);

/* jmx_function.c */

/* `site` tells one call in the plan from another. */
jmx_value_t jmx_function(jmx_t *self, const element_t *element, const char *name,
                         const GPtrArray *arguments, const void *site);

/* A Lua key for state that each user keeps for `site`. */
const char *jmx_slot(jmx_t *self, const element_t *element, const void *site);

/* Lua that counts 1, 2, 3, for each user or over the group. */
const char *jmx_count(jmx_t *self, const element_t *element, const void *site, bool per_user);

/* jmx_flow.c: controllers and timers */

/* Adds the element's children that apply to samplers to the scope. */
void jmx_enter(jmx_t *self, const element_t *element);
const char *jmx_iteration(jmx_t *self, const element_t *group);

/* Reports the element unless it is converted where it applies, or has no effect on the load. */
void jmx_check_known(jmx_t *self, const element_t *element);

/* jmx_condition.c: Lua for the condition of an If or While Controller, or NULL */
const char *jmx_condition(jmx_t *self, const element_t *element, const char *text, bool is_script);

/* jmx_timer.c: the statement that waits for the timers in scope, plus `more` seconds if not NULL */
const char *jmx_wait(jmx_t *self, const char *more);
bool jmx_is_timer(const element_t *element);

/* jmx_data.c */

/* The statements of the CSV data sets and counters among the element's children. */
const char *jmx_next_data(jmx_t *self, const element_t *parent);

/* Lua for the content of the file that the property names. */
const char *jmx_file(jmx_t *self, const element_t *element, const char *property);

/* jmx_target.c */

typedef struct {
    GArray *parts;   /* of jmx_value_t: the path, after the origin unless that is the main one */
    const char *url; /* as far as it is known before the run */
    bool has_query;
} jmx_target_t;

/* The sampler itself if it sets the property, or else the innermost HTTP defaults that do. */
const element_t *jmx_source(jmx_t *self, const element_t *sampler, const char *property);

/* The caller frees `parts`. */
jmx_target_t jmx_target(jmx_t *self, const element_t *sampler);

/* jmx_header.c */

/* Puts the headers in scope that never change into on_start. */
void jmx_set_usual_headers(jmx_t *self);

/* Adds the options headers, cookies and auth. */
void jmx_add_headers(jmx_t *self, const element_t *sampler, const char *url,
                     const char *content_type, GPtrArray *options);

/* jmx_request.c */
const char *jmx_request(jmx_t *self, const element_t *sampler);

/* jmx_extractor.c */
bool jmx_is_extractor(const element_t *element);
const char *jmx_extractor(jmx_t *self, const element_t *element);

/* Lua for the text that an extractor or assertion looks at, or NULL. `part` is the Lua
 * for the `field` that it names, or NULL if a script cannot see that. */
const char *jmx_subject(jmx_t *self, const element_t *element, const char *field, const char *part);
const char *jmx_regex(jmx_t *self, const element_t *element, const char *text);

/* jmx_json_path.c: a Lua list of the steps of a JSONPath, or NULL */
const char *jmx_json_path(jmx_t *self, const element_t *element, const char *path);

/* jmx_assertion.c */
bool jmx_is_assertion(const element_t *element);
const char *jmx_assertion(jmx_t *self, const element_t *element);
