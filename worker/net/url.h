/* URLs, split into the server to talk to and the path to ask it for. */
#pragma once

#include <stdint.h>

#include "common/base/error.h"
#include "common/base/view.h"

/* Immutable, and shared by counting references. */
typedef struct {
    view_t text;      /* "https://example.test:8443", without a default port; terminated */
    view_t authority; /* as a Host header has it */
    char *host;       /* lower-case ASCII; an IPv6 address has no brackets */
    char *lookup;     /* the host, with any IPv6 zone */
    uint16_t port;
    bool tls;
} origin_t;

typedef struct {
    origin_t *origin;
    char *path;            /* with its query, ready to send */
    char *user, *password; /* decoded; NULL if the URL has no credentials */
} url_t;

origin_t *origin_ref(origin_t *self);
void origin_unref(origin_t **self);

static inline bool origin_equal(const origin_t *a, const origin_t *b)
{
    return a == b || view_equal(a->text, b->text);
}

/* Where a proxy, given as libcurl takes it, listens. */
origin_t *origin_of_proxy(const char *proxy, GError **error);

/* Whether the text starts with a scheme and "://". */
bool url_is_whole(view_t text);

/* Appends all before any fragment, with spaces, controls and non-ASCII bytes percent-encoded. */
void url_append_encoded(GString *out, view_t text);

/* Only http and https pass. Errors never quote the URL, which may hold credentials. */
bool url_parse(url_t *self, view_t text, GError **error);

/* Resolves a reference, such as a Location, against the URL made of `origin` and `path`. */
bool url_join(url_t *self, const origin_t *origin, const char *path, view_t reference,
              GError **error);

/* Replaces the URL with that of the reference. If that is no HTTP URL, it stays as it is. */
bool url_follow(url_t *self, view_t reference);

/* The origins of recent URLs, which take far longer to parse than their paths. Zero it at first. */
typedef struct {
    struct {
        char *text; /* as it was written */
        origin_t *origin;
    } entries[16];
    unsigned next;
} url_cache_t;

/* As url_parse and url_join. */
bool url_cache_parse(url_cache_t *self, url_t *url, view_t text, GError **error);
bool url_cache_join(url_cache_t *self, url_t *url, origin_t *origin, const char *path,
                    view_t reference, GError **error);
void url_cache_clear(url_cache_t *self);

void url_clear(url_t *self);
G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(url_t, url_clear)
