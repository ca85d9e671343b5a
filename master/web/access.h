/* Who may use the dashboard's port. There are no cookies: a browser would attach them to requests
 * that pages on the host's other ports make. */
#pragma once

#include <microhttpd.h>
#include <stdbool.h>

/* Whether the request has `token` in its Authorization header or, with no such header, its query.
 */
bool access_has_token(struct MHD_Connection *connection, const char *token);

/* Whether a browser says that a page of another origin made the request. */
bool access_is_cross_origin(struct MHD_Connection *connection);
