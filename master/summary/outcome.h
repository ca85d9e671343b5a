/* How a run turned out, as every output words it. */
#pragma once

#include <jansson.h>
#include <stdbool.h>

/* Whether something ended the run before its planned end. */
bool summary_was_cut_short(const json_t *summary);

/* "PASS", "Unfinished (pass so far)" or "Cut short (pass so far)". The caller frees it. */
char *summary_headline(const json_t *summary);

/* What an output says before all else: that the run is unfinished, or ended early. NULL if neither.
 * The caller frees it. */
char *summary_caveat(const json_t *summary);

/* The verdict's exit status, or 128 + n if signal n cut the run short. */
int summary_run_status(const json_t *summary);

/* Adds a reason that is found only once the summary has been made. */
void summary_invalidate(json_t *summary, const char *reason);

/* Whether the summary's "capacity" has an outcome that fails the run: no load, or no steady one. */
bool summary_search_failed(const json_t *capacity);
