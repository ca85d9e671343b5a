/* The status and summary in the shapes that Locust's web routes give. */
#pragma once

#include <jansson.h>

/* `summary` may be brief, or NULL before the first run. Each returns a new reference. */
json_t *locust_json_requests(const json_t *status, const json_t *summary);
json_t *locust_json_exceptions(const json_t *summary);
json_t *locust_json_worker_count(const json_t *status);
