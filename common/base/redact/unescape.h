/* Undoes the escapes of URLs, JSON and HTML, in whatever mixture they come. */
#pragma once

#include <glib.h>

#include "common/base/view.h"

typedef struct {
    GString *text;
    size_t *origins; /* for each byte of `text` and for its end, the offset that it came from */
} unescaped_t;

/* Undoes one level. False if there is no escape, and then there is nothing to clear. */
bool unescaped_init(unescaped_t *self, view_t text);
void unescaped_clear(unescaped_t *self);
