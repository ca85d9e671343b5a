/* The report: one HTML file that needs no network. */
#pragma once

#include <glib.h>
#include <jansson.h>

/* The caller frees it with g_free. */
char *html_report(const json_t *summary);

/* The same, in the form that the other outputs have. */
GString *html_report_text(const json_t *summary);
