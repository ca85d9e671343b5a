/* The state of one conversion of a recording. */
#pragma once

#include "cli/import/har/secrets.h"
#include "cli/import/scenario_builder.h"

typedef struct {
    scenario_builder_t *builder;
    lua_writer_t *writer;
    secrets_t *secrets;
    supplies_t *supplies;
    const char *main_origin;
    bool lacks_cookies;        /* the browser left them out of the recording */
    bool encodes_uploads;      /* the recorder writes their content in base64 */
    bool is_trial;             /* it only learns credentials, so replies are not read */
    bool has_replies;          /* a request has been converted */
    GHashTable *jar;           /* the names of the cookies that replies have set so far */
    GHashTable *usual_headers; /* the lower-case names of those in u.headers */
    GPtrArray *other_origins;  /* as Lua strings */
} har_t;
