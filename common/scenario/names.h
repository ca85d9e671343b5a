/* The names of a scenario's classes, groups or steps, numbered in the order of their declaration,
 * and the messages about those that are repeated, missing or in a cycle. */
#pragma once

#include "common/plan/graph.h"
#include "common/scenario/fields.h"

typedef struct names names_t;

/* `noun` is what they name, such as "step". */
names_t *names_new(const char *noun);
void names_destroy(names_t *self);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(names_t, names_destroy)

/* Gives `name` the next number. A name that is taken, or one too many, fails `declaration`. */
bool names_add(names_t *self, const char *name, const fields_t *declaration);

bool names_find(const names_t *self, const char *name, uint32_t *number);

/* Adds a line to `problems`: "WHERE: SUBJECT unknown NOUN "NAME"", with a suggestion. */
void names_report_unknown(const names_t *self, const char *name, const char *where,
                          const char *subject, GString *problems);

/* Adds a line with the path of each cycle. The graph's nodes are these names' numbers. */
void names_report_cycles(const names_t *self, const graph_t *graph, const char *owner,
                         GString *problems);
