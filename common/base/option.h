/* One row of an option table: the only place that gives an option's name, range, default and help.
 * Parsing, --help, the man page and shell completion are all made from these rows. */
#pragma once

#include <stddef.h>

#include "common/base/clock.h"
#include "common/base/error.h"

typedef enum {
    OPTION_FLAG,     /* bool */
    OPTION_TEXT,     /* char *, owned */
    OPTION_FILE,     /* the same, completed as a path */
    OPTION_INTEGER,  /* int64_t within min and max */
    OPTION_NUMBER,   /* double within min and max */
    OPTION_RATE,     /* double, for each second, within min and max */
    OPTION_DURATION, /* usec_t; min and max are in seconds */
    OPTION_CHOICE,   /* an enum: the index in `choices` */
    OPTION_LIST,     /* GPtrArray * of char *, never NULL; each use adds one */
    OPTION_WORDS,    /* the same; each use adds its comma-separated words */
} option_kind_t;

/* A table ends with a row whose name is NULL. */
typedef struct {
    const char *name;  /* without the dashes */
    const char *alias; /* another long name, or NULL */
    char letter;
    option_kind_t kind;
    size_t offset;          /* of the field that receives the value */
    const char *value_name; /* "FILE", "N" */
    const char *fallback;   /* the default as a user would type it; NULL leaves the field alone */
    double min, max;        /* a max of 0 sets no upper limit */
    const char *const *choices;
    const char *help;
} option_t;

const option_t *option_find(const option_t *table, const char *name);

/* Leaves the field alone if `text` is bad. For a flag, NULL means true. */
bool option_set(const option_t *option, void *target, const char *text, GError **error);

/* Whether a second use adds to the first, rather than replacing it. */
bool option_repeats(const option_t *option);

/* Fills the zeroed `target` with the table's defaults, and frees what the table's fields own. */
void option_init_all(const option_t *table, void *target);
void option_clear_all(const option_t *table, void *target);
