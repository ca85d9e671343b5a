/* The pages that the master serves: the dashboard, its report, and the one that asks for a token.
 */
#pragma once

#include "master/web/request.h"

extern const web_route_t dashboard_routes[];

/* Serves the report of the current or last run, or of the query's "run"; with "download", as a
 * file. */
void dashboard_serve_report(web_request_t *request);

struct MHD_Response *dashboard_locked_page(void);
