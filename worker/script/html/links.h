/* The scripts, styles and images that a browser would fetch for a page. */
#pragma once

#include "worker/http/client.h"

/* Whole URLs, or NULL; the caller frees them. For a resource, they are where it redirects to, or
 * a style's @import rules: a browser fetches its other URLs only if it comes to use them. */
char **links_of_reply(const http_reply_t *answer, const char *url, bool is_page,
                      url_cache_t *cache);
