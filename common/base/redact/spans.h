/* The places in a text that are to be hidden. */
#pragma once

#include <glib.h>

typedef struct {
    size_t start, end;
    const char *shown; /* "${KEY}", or NULL for a value that did not come from -e */
} span_t;

/* The array is made on first use, since most texts need none. */
static inline void spans_add(GArray **spans, span_t span)
{
    if (!*spans)
        *spans = g_array_new(FALSE, FALSE, sizeof span);
    g_array_append_val(*spans, span);
}
