/* A request as the script gave it, kept so that it can be sent again and for each redirect. */
#pragma once

#include "worker/http/client.h"
#include "worker/http/cookies.h"

typedef struct http_given_header http_given_header_t;

/* Zeroed to begin with. It serves one request after another. */
typedef struct {
    buffer_t store; /* what the pointers and views below show, except lent parts of the body */
    view_t method;
    const http_given_header_t *headers;
    size_t header_count;
    const view_t *body; /* NULL if there is none */
    size_t body_part_count, body_length;
    http_auth_t auth;
    view_t basic_auth; /* the header's value */
    bool closes;       /* it asks for the connection to be closed */
    bool body_is_open, body_dropped, is_chunked, has_proxy;
    unsigned defaults_left_out;
    http_transport_t transport;

    origin_t *home; /* where it was first sent: no other origin gets its credentials */
    origin_t *origin;
    GString *path;
    http_jar_t *const *jar; /* NULL if it sends no cookies but the script's own */
    GString *cookies;
} http_builder_t;

/* The headers to send, which last until the builder is next used. They frame the body too. */
typedef struct {
    view_t authority; /* for Host */
    http_header_t headers[HTTP_MAX_HEADERS + 8];
    size_t count;
    char length[24];
    bool has_accept;
} http_headers_t;

/* The URL that a request's target stands for. */
bool http_locate(const url_t *base, url_cache_t *urls, view_t target, url_t *url, GError **error);

/* Checks and copies the request. `base` is the class's host, and may have no origin. */
bool http_builder_fill(http_builder_t *self, const http_request_t *request, const url_t *base,
                       url_cache_t *urls, GError **error);

void http_builder_list_headers(http_builder_t *self, http_headers_t *out);

/* Appends the head as HTTP/1.1 has it. */
void http_builder_write_head(http_builder_t *self, buffer_t *out);
size_t http_builder_head_size(const http_builder_t *self, const http_headers_t *list);

/* What is left of the part of the body that holds that offset; empty at the end. */
view_t http_builder_body_at(const http_builder_t *self, size_t offset);

/* Fills `room` from that offset of the body, and returns how much that took. */
size_t http_builder_copy_body(const http_builder_t *self, size_t offset, span_t room);

/* Whether it needs digest or NTLM, which an engine has to negotiate. */
bool http_builder_negotiates(const http_builder_t *self);

/* Whether sending it twice does no more than sending it once. */
bool http_builder_is_repeatable(const http_builder_t *self);

/* Turns it into the request that a redirect asks for. False if the location is no HTTP URL. */
bool http_builder_redirect(http_builder_t *self, int status, view_t location, url_cache_t *urls);

void http_builder_empty(http_builder_t *self);
void http_builder_free(http_builder_t *self);
