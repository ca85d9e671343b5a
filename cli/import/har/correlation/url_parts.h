/* The pieces of a URL that can hold a value: the segments of its path, and its parameters. */
#pragma once

#include <glib.h>
#include <stdbool.h>

typedef struct {
    size_t start, end; /* of the value in the URL */
    char *name;        /* of a segment: the last fixed one before it, or "" */
    char *value;       /* decoded, if it is a parameter's */
    int from_end;      /* of a segment: -1 for the last. 0 for a parameter. */
    bool follows_name; /* of a segment: directly, and that name comes only once */
} url_part_t;

/* Takes a whole URL or a reference. The caller frees the array. */
GArray *url_parts(const char *url);

/* A form's name or value; NULL if it is not well encoded. The caller frees it. */
char *url_parts_decode(const char *start, const char *end);
