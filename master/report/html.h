/* The report: one HTML file that needs no network. */
#pragma once

#include <jansson.h>

/* The caller frees it with g_free. */
char *html_report(const json_t *summary);
