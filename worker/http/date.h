/* Dates in headers. */
#pragma once

#include <stdint.h>

#include "common/base/view.h"

/* Seconds since 1970. It is as lenient as RFC 6265 5.1.1, which covers all of HTTP's forms. */
bool http_date_parse(view_t text, int64_t *seconds);
