/* Converts a browser recording. har_convert is the way in; the rest is shared by the har_*.c files.
 */
#pragma once

#include <jansson.h>

#include "cli/import/har/secrets.h"
#include "cli/import/scenario_builder.h"

/* The scenario's statements, or NULL. */
const char *har_convert(scenario_builder_t *builder, view_t text, GError **error);

typedef struct har_entry {
    size_t number; /* from 1, in the file */
    const json_t *request, *response;
    const char *method, *url, *origin, *host, *target;
    const char *login; /* "user:password" from the URL, or NULL */
    int status;
    double start, end; /* seconds */
    bool is_static, is_page;
    bool is_hop;           /* reached by following the redirect of an earlier entry */
    struct har_entry *hop; /* where this entry's redirect is followed to, or NULL */
} har_entry_t;

typedef struct {
    scenario_builder_t *builder;
    lua_writer_t *writer;
    secrets_t *secrets;
    const char *main_origin;
    GHashTable *jar;           /* the names of the cookies that replies have set so far */
    GHashTable *usual_headers; /* the lower-case names of those in u.headers */
} har_t;

/* har_entry.c */

/* "" unless the member is a string. */
const char *har_text(const json_t *object, const char *key);
const char *har_header(const json_t *message, const char *name);
void har_gap(scenario_builder_t *builder, const har_entry_t *entry, const char *reason);

/* Adds the HTTP requests that were answered to `entries`, by their start. */
bool har_read_entries(scenario_builder_t *builder, const json_t *document, GArray *entries,
                      GError **error);

/* har_select.c: the entries to replay, with their redirects linked. Sets *main_origin. */
GPtrArray *har_select(scenario_builder_t *builder, GArray *entries, const char **main_origin);

/* har_request.c */

/* The statements that set the headers that all the entries have in common. */
const char *har_set_usual_headers(har_t *self, const GPtrArray *entries);

/* Returns the target as Lua, and adds the request's options. */
const char *har_request(har_t *self, const har_entry_t *entry, GPtrArray *options);

/* har_body.c */

/* Adds the option for the body. False if Throng must choose the Content-Type. */
bool har_add_body(har_t *self, const har_entry_t *entry, GPtrArray *options);

/* Learns the credentials that a JSON reply hands out. */
void har_learn_reply(har_t *self, const har_entry_t *entry);
