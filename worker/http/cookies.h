/* A user's cookies, by RFC 6265. An empty jar is a NULL pointer, and costs nothing. */
#pragma once

#include <time.h>

#include "worker/net/url.h"

#define HTTP_MAX_COOKIES 180       /* one more evicts the one that was set longest ago */
#define HTTP_MAX_COOKIE_BYTES 4096 /* of name and value; a larger cookie is ignored */

typedef struct http_jar http_jar_t;

/* Takes in one Set-Cookie value from the reply to `path`, which may have a query. False if it
 * is ignored. */
bool http_jar_store(http_jar_t **self, const origin_t *origin, view_t path, view_t set_cookie,
                    time_t now);

/* Adds the cookies for a request to the Cookie value that `out` holds from offset `start` on.
 * Names that are there already are left as they are. */
void http_jar_append(const http_jar_t *self, const origin_t *origin, view_t path, time_t now,
                     GString *out, size_t start);

/* The value that a request for `path` would send first. With no path, that which was set last for
 * the host; and with no origin either, for any host. Its data is NULL if there is none. */
view_t http_jar_find(const http_jar_t *self, view_t name, const origin_t *origin, const char *path,
                     time_t now);

/* Whether the hosts are one, or are within one registered domain. */
bool http_is_same_site(const origin_t *a, const origin_t *b);

void http_jar_destroy(http_jar_t **self);
