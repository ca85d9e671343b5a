/* The files that a plan names, which the scenario loads at its top. */
#pragma once

#include "cli/import/jmeter/expression/value.h"

typedef struct {
    const char *lua;   /* the path as the scenario gives it */
    const char *found; /* the path from here, or NULL if there is no such file */
    const char *name;  /* without its folder */
} jmx_file_t;

/* Fails, with a gap, if the name is not known before the run. */
bool jmx_locate(jmx_t *self, const element_t *element, jmx_value_t name, jmx_file_t *file);

/* Lua for the variable that holds the result of `load`. Those with the same `key` share one. */
const char *jmx_load(jmx_t *self, const char *key, const jmx_file_t *file, const char *load);

/* Lua for a file's content. */
const char *jmx_file_content(jmx_t *self, const element_t *element, jmx_value_t name);
