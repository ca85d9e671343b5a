/* Locust's web routes, so that scripts written for it can drive a master. */
#pragma once

#include "master/web/request.h"

extern const web_route_t locust_routes[];
