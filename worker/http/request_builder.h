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
    origin_t *home; /* where it was first sent: no other origin gets its credentials */
    origin_t *origin;
    GString *path;
    GString *wire;
} http_builder_t;

/* Checks and copies the request. `base` is the class's host, and may have no origin. */
bool http_builder_fill(http_builder_t *self, const http_request_t *request, const url_t *base,
                       GError **error);

/* The message lasts until the builder next changes. */
void http_builder_write(http_builder_t *self, const http_jar_t *jar, bool keep_alive,
                        http_message_t *message);

/* Turns it into the request that a redirect asks for. False if the location is no HTTP URL. */
bool http_builder_redirect(http_builder_t *self, int status, view_t location);

void http_builder_empty(http_builder_t *self);
void http_builder_free(http_builder_t *self);
