/* The scenario that a URL stands for: one class that repeats one request. */
#pragma once

#include "common/plan/bundle.h"

typedef struct {
    char *method;       /* NULL: GET, or POST with a body */
    GPtrArray *headers; /* "Name: value" */
    char *body, *body_file;
} url_request_t;

/* The scheme and authority of `url`, checked. The caller frees it. */
char *url_scenario_host(const char *url, GError **error);

/* The scenario sends the URL's path and query to whichever host the load options give. */
bundle_t *url_scenario_new(const char *url, const url_request_t *request, GError **error);
