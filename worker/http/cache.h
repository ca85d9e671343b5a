/* What a user's browser would have cached, by RFC 9111. It keeps no bodies. An empty cache is a
 * NULL pointer, and costs nothing. */
#pragma once

#include <glib.h>
#include <stdint.h>

#include "common/base/view.h"

enum { HTTP_MAX_CACHED = 5000 }; /* beyond it, nothing new is kept */

typedef struct http_cache http_cache_t;

typedef struct {
    double fresh_until; /* in seconds since 1970, like every `now` here */
    int64_t lifetime;
    char *etag, *last_modified; /* either may be NULL */
    char **links;               /* the URLs that it leads to: a redirect's, or a style's imports */
} http_cached_t;

/* It lasts until the cache is next changed. */
const http_cached_t *http_cache_find(const http_cache_t *self, const char *url);

/* Takes in the reply to a GET. A 304 renews what is there, and keeps its links. */
void http_cache_store(http_cache_t **self, const char *url, int status, view_t head, char **links,
                      double now);

void http_cache_destroy(http_cache_t **self);
