/* A comparison as one page that needs no network and has no scripts. */
#pragma once

#include <jansson.h>

/* The caller frees it with g_free. */
char *comparison_html(const json_t *comparison);
