/* The JSON API, which runs the commands of `throng ctl`, and /metrics. */
#pragma once

#include "master/web/request.h"

extern const web_route_t api_routes[];
