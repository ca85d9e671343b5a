/* A summary as the four CSV files that Locust writes, with Locust's columns, and two more. */
#pragma once

#include <glib.h>
#include <jansson.h>

/* Each takes a full summary, not a brief one. The caller frees the string. */
GString *csv_stats(const json_t *summary);
GString *csv_failures(const json_t *summary);
GString *csv_exceptions(const json_t *summary);
GString *csv_streams(const json_t *summary);
GString *csv_gauges(const json_t *summary);

/* Has lines for single requests too if the run kept their series (--csv-full-history). */
GString *csv_history(const json_t *summary);

/* Appends one cell, quoted if need be, that a spreadsheet will not take for a formula. */
void csv_append_text(GString *out, const char *text);
