/* The state of one conversion of a recording. */
#pragma once

#include "cli/import/har/secrets.h"
#include "cli/import/scenario_builder.h"

typedef struct {
    scenario_builder_t *builder;
    lua_writer_t *writer;
    secrets_t *secrets;
    const char *main_origin;
    GHashTable *jar;           /* the names of the cookies that replies have set so far */
    GHashTable *usual_headers; /* the lower-case names of those in u.headers */
} har_t;
