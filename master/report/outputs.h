/* The files that a run leaves, each drawn from its summary. */
#pragma once

#include <jansson.h>

#include "common/base/option.h"
#include "common/plan/bundle.h"

typedef struct {
    char *summary, *html, *csv_prefix, *junit, *samples;
    bool csv_full_history;
    bool only_summary; /* no live view on the terminal */
    bool is_last;      /* no later summary will come, even if this one is not complete */
} outputs_t;

extern const option_t outputs_options[];

/* Whether each file can be written. It changes none that exists. */
bool outputs_check(const outputs_t *self, GError **error);

/* Fails if an output would replace one of the files of a scenario that has been loaded. */
bool outputs_check_not_inputs(const outputs_t *self, const bundle_t *inputs, GError **error);

/* Replaces each file atomically, and tries all of them even if one fails. For a summary that is
 * not complete, only the JSON is written. One that is complete becomes `invalid` if any file cannot
 * be written, and the others say so. Safe to call from a thread that owns `summary`. */
bool outputs_write(const outputs_t *self, json_t *summary, GError **error);
