/* What a user keeps from one request to the next: cookies, a cache, logins and connections. */
#pragma once

#include "cli/import/jmeter/sampler/target.h"

bool jmx_is_same_user(const element_t *group);

void jmx_add_cookies(jmx_t *self, const element_t *sampler, GPtrArray *options);

/* Adds that option, and the one for the Authorization Manager in scope. */
void jmx_add_session(jmx_t *self, const element_t *sampler, const jmx_target_t *target,
                     GPtrArray *options);

/* Whether a Cache Manager applies to a request's embedded resources. */
bool jmx_caches_resources(jmx_t *self);

/* The helper that sends a GET as the Cache Manager in scope would; NULL if there is none. */
const char *jmx_cached_get(jmx_t *self);

/* Adds the class's `http` key, once all its samplers have been converted. */
void jmx_add_connection_options(jmx_t *self, GPtrArray *class_keys);
