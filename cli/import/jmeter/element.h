/* A .jmx file as a tree of its enabled elements, each with its properties. */
#pragma once

#include "common/base/error.h"
#include "common/base/view.h"

#define ELEMENT_MAX_BYTES (64 << 20)
#define ELEMENT_MAX_DEPTH 32

typedef struct element {
    char *type, *label;
    long line;
    const struct element *parent;
    GPtrArray *children;
    GHashTable *texts; /* name -> text, of the plain properties */
    GHashTable *lists; /* name -> GPtrArray of element_t, of the collections at any depth */
} element_t;

/* Returns the TestPlan. Errors start with `path`. */
element_t *element_parse(view_t xml, const char *path, GError **error);
void element_destroy(element_t **self);

/* A plugin's type is named without its Java package. */
bool element_is(const element_t *self, const char *type);
bool element_is_among(const element_t *self, const char *const *types);
bool element_is_inside(const element_t *self, const element_t *ancestor);

/* Whether any element below it passes the test. */
typedef bool element_test_fn(const element_t *element);
bool element_holds(const element_t *self, element_test_fn *test);

/* "" for a property that is absent. The text of a plain item in a collection is named "". */
const char *element_text(const element_t *self, const char *name);
bool element_flag(const element_t *self, const char *name, bool absent);

/* The items of a collection; never NULL. */
const GPtrArray *element_list(const element_t *self, const char *name);

/* An item of a row, which is a collection within a collection. Its text is "" if there is none. */
const element_t *element_cell(const element_t *row, guint column);
