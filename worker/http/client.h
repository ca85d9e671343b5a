/* The HTTP client: URLs, cookies, redirects, decoding and timeouts, over either engine. */
#pragma once

#include "common/base/error.h"
#include "common/plan/plan.h"
#include "common/plan/settings.h"
#include "common/stats/sample.h"
#include "worker/http/cache.h"
#include "worker/http/cookies.h"
#include "worker/http/decoder.h"
#include "worker/http/headers.h"
#include "worker/loop/loop.h"
#include "worker/net/stream.h"

typedef struct http_context http_context_t; /* a run's: the network and the engines */
typedef struct http_client http_client_t;   /* a class's: host, options, connection pool */
typedef struct http_session http_session_t; /* a user's: cookies, connections, TLS sessions */
typedef struct http_call http_call_t;       /* a request in flight, with its redirects */

enum {
    HTTP_MAX_HEADERS = 200,
    HTTP_MIN_LENT_BYTES = 16384, /* copying fewer costs less than a write of their own */
};

typedef struct {
    view_t bytes;
    bool lent; /* the caller keeps them as they are until the call ends, so they are not copied */
} http_body_part_t;

typedef struct {
    enum { HTTP_AUTH_NONE, HTTP_AUTH_BASIC, HTTP_AUTH_DIGEST, HTTP_AUTH_NTLM } scheme;
    view_t user, password;
} http_auth_t;

typedef struct http_reply http_reply_t;

/* For a reply that is wanted as it comes. That holds for a 101 or a 2xx; any other arrives whole at
 * `done`, as does the end of every call. These are called from within an engine, so they may not
 * send or cancel. The request's timeout ends with `sent` if its body is open, else with `head`. */
typedef struct {
    void (*sent)(void *context);     /* an open body's head is on its way */
    void (*writable)(void *context); /* all of an open body so far is */
    void (*head)(void *context, const http_reply_t *reply);
    void (*data)(void *context, view_t bytes, usec_t arrived_at); /* not decoded */
    /* After the head of a 101: takes over the stream, and what was read past the head. */
    void (*upgraded)(void *context, stream_t *stream, const stream_piece_t *rest);
} http_stream_events_t;

/* Asked once a body turns out to be long. If it is not wanted, only enough for an example is kept.
 */
typedef bool http_wants_body_fn(void *context, http_encoding_t encoding);

typedef enum {
    HTTP_AS_CLASS,
    HTTP_NATIVE_1_1, /* on a connection of its own, to be upgraded */
    HTTP_NATIVE_2,
} http_transport_t;

typedef struct {
    view_t method;
    view_t target; /* a path with its query, to go after the client's host; or a whole URL */
    const http_header_t *headers; /* each replaces a default; one with no value only does that */
    size_t header_count;
    const http_body_part_t *body; /* in parts; none if NULL */
    size_t body_part_count;
    http_auth_t auth;
    usec_t timeout;
    int max_redirects; /* with 0, a redirect is the reply; otherwise one too many is a failure */
    size_t max_body;
    bool no_cookies;   /* the jar is neither read nor written */
    bool body_is_open; /* it comes by http_call_write, over HTTP_NATIVE_2 */
    http_transport_t transport;
    const http_stream_events_t *stream; /* NULL: the reply is wanted whole */
    http_wants_body_fn *wants_body;     /* NULL: always */
} http_request_t;

struct http_reply {
    int status;          /* 0 with no whole reply */
    failure_t failure;   /* never FAILURE_STATUS or FAILURE_CHECK: those are the caller's call */
    const char *message; /* of the failure */
    view_t head;         /* the last reply's header lines, for http_head_next */
    view_t status_line;  /* with its CR */
    view_t redirects;    /* for each that was followed: a line with its URL, and its whole head */
    view_t trailers;     /* likewise; of HTTP/2 only */
    int64_t reset_code;  /* with which the server reset an HTTP/2 stream, or -1 */
    buffer_t *body;      /* as it came; the callback may take it over */
    http_encoding_t encoding;
    size_t max_body;
    bool body_cut;       /* it was longer than max_body, or skipped */
    bool body_skipped;   /* as wants_body allowed */
    view_t origin, path; /* together, the last URL; the origin holds no credentials */
    usec_t started_at, latency;
    usec_t arrived_at;
    timings_t timings;
    usec_t
        queued; /* for a connection or a stream; 0 if it timed out so, when that is its latency */
    usec_t deferred; /* for the loop to come to sending it */
    usec_t unread;   /* between reaching this machine and being read */
    usec_t unsure;   /* how much of the latency may be the loop's own delay */
    uint32_t resent;
    uint64_t bytes_sent;     /* heads and bodies */
    uint64_t bytes_received; /* bodies, as they came over the wire */
};

/* The reply's memory is valid only during the callback, and the call is already gone. The callback
 * may send again, cancel other calls, and reset or destroy the session. */
typedef void http_done_fn(void *context, const http_reply_t *reply);

http_context_t *http_context_new(loop_t *loop, engine_t engine);
void http_context_destroy(http_context_t **self);

/* `host` may be NULL. `options` must outlive the client, and the client its sessions. */
http_client_t *http_client_new(http_context_t *context, const char *host,
                               const plan_http_t *options, GError **error);
void http_client_destroy(http_client_t **self);

/* A session may have several calls in flight. Cancel them before a reset or destroy. */
http_session_t *http_session_new(http_client_t *client, uint32_t user_id);
void http_session_reset(http_session_t *self);
void http_session_destroy(http_session_t **self);

/* Safe while calls are in flight. */
void http_session_clear_cookies(http_session_t *self);

/* The user's own, which a reset empties. */
http_jar_t **http_session_jar(http_session_t *self);
http_cache_t **http_session_cache(http_session_t *self);

/* The URL that a request for that target would go to. */
bool http_session_locate(const http_session_t *self, view_t target, url_t *url, GError **error);

/* Whether it goes only to the origin that the script named, as credentials do. */
bool http_header_is_for_home(view_t name);

/* Copies what it needs, and calls `done` once, never before it returns. It fails only when the
 * request itself is wrong: a bad URL or method, or CR or LF in a header. */
http_call_t *http_send(http_session_t *session, const http_request_t *request, http_done_fn *done,
                       void *context, GError **error);

/* When http_send made it, which saves a reading of the clock. Ask before the loop goes on. */
usec_t http_call_made_at(const http_call_t *call);

/* Add to an open body, and end it. */
void http_call_write(http_call_t *call, view_t bytes);
void http_call_end_body(http_call_t *call);
size_t http_call_unsent_bytes(const http_call_t *call);

/* For a connection of the user's that is not HTTP. False if the class has a proxy. */
bool http_session_endpoint(http_session_t *self, origin_t *origin, endpoint_t *endpoint);

/* Abandons a call, and returns how long it had been waiting for the server: 0 if it had not been
 * sent, or has been answered. `done` is not called. */
usec_t http_cancel(http_call_t *call);

/* Shows each request and reply as it crosses the wire, redirects included, for `throng debug`. */
typedef void http_trace_fn(void *context, bool sent, view_t head, view_t body);
void http_context_trace(http_context_t *self, http_trace_fn *trace, void *context);
