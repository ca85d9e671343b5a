/* A row of a comparison while it is being built: its figures, its outcome and the words for it. */
#pragma once

#include <glib.h>
#include <jansson.h>
#include <math.h>

/* A row has the last that any of its figures has. SUSPECT is unclear, and past the limit. */
typedef enum { UNJUDGED, SAME, BETTER, UNCLEAR, SUSPECT, WORSE } outcome_t;

typedef struct {
    double before, after, change, low, high; /* NAN if unknown */
    outcome_t outcome;
} figure_t;

#define NO_FIGURE ((figure_t){NAN, NAN, NAN, NAN, NAN, UNJUDGED})

/* "rose", "fell" or "went"; and the end of a sentence that says why it is unclear, or "". */
const char *figure_verb(const figure_t *figure);
const char *figure_doubt(const figure_t *figure);

typedef struct {
    json_t *json;
    outcome_t outcome;
    GString *text;
} answer_t;

answer_t answer_start(const char *kind, const char *name);
void answer_set_figure(answer_t *self, const char *key, const figure_t *figure);

/* The words are kept if nothing else about the row is worse. */
void answer_add(answer_t *self, outcome_t outcome, const char *format, ...) G_GNUC_PRINTF(3, 4);

json_t *answer_finish(answer_t *self);
