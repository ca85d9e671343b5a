/* A request as the script gave it, kept so that it can be written out for each redirect. */
#pragma once

#include "worker/http/cookies.h"
#include "worker/http/exchange.h"

/* Zeroed to begin with. Its buffers serve one request after another. */
typedef struct {
    GString *store; /* what the views below show */
    view_t method, headers, body;
    http_auth_t auth;
    bool body_dropped;
    http_origin_t *home; /* where it was first sent: no other origin gets its credentials */
    http_origin_t *origin;
    GString *path;
    GString *wire;
} http_draft_t;

/* Checks and copies the request. `base` is the class's host, and may have no origin. */
bool http_draft_fill(http_draft_t *self, const http_request_t *request, const http_url_t *base,
                     GError **error);

/* The message lasts until the draft next changes. */
void http_draft_write(http_draft_t *self, const http_jar_t *jar, bool keep_alive,
                      http_message_t *message);

/* Turns it into the request that a redirect asks for. False if the location is no HTTP URL. */
bool http_draft_redirect(http_draft_t *self, int status, view_t location);

void http_draft_empty(http_draft_t *self);
void http_draft_free(http_draft_t *self);
