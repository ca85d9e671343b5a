/* The JSON API, which runs the commands of `throng ctl`, and /metrics. */
#pragma once

#include "master/web/exchange.h"

extern const route_t api_routes[];
