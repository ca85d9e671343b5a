/* A recording's entries: each a request and its reply. */
#pragma once

#include <jansson.h>

#include "cli/import/scenario_builder.h"

typedef struct har_entry {
    size_t number; /* from 1, in the file */
    const json_t *request, *response;
    const char *method, *url, *origin, *host,
        *target;       /* a WebSocket's origin is in http or https */
    const char *login; /* "user:password" from the URL, or NULL */
    int status;
    double start, end;      /* seconds */
    const json_t *messages; /* of a WebSocket; NULL if they were not recorded */
    bool is_static, is_page;
    bool is_socket, is_event_stream; /* it stays open while the visit goes on */
    bool is_hop;                     /* reached by following the redirect of an earlier entry */
    struct har_entry *hop;           /* where this entry's redirect is followed to, or NULL */
} har_entry_t;

/* "" unless the member is a string. */
const char *har_text(const json_t *object, const char *key);
const char *har_header(const json_t *message, const char *name);

/* The `text` of a body, decoded if it is in base64. NULL if that makes it binary. */
const char *har_body_text(lua_writer_t *writer, const json_t *body);

/* NULL unless the text is an object or a list of a size worth reading. */
json_t *har_parse_json(const char *text);

/* The entry that its redirects end at. */
const har_entry_t *har_last_hop(const har_entry_t *entry);

void har_gap(scenario_builder_t *builder, const har_entry_t *entry, const char *reason);

/* Adds the HTTP requests that were answered to `entries`, by their start. */
bool har_read_entries(scenario_builder_t *builder, const json_t *document, GArray *entries,
                      GError **error);
