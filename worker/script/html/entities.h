/* HTML's character references: &amp; and &#38; and their like. */
#pragma once

#include "common/base/view.h"

/* The most that `length` bytes can become. */
static inline size_t entities_room(size_t length)
{
    return length + length / 2;
}

/* Copies the text with its references replaced, line ends made LF, and NULs left out. Returns the
 * end of the copy. */
char *entities_decode(view_t text, bool in_attribute, char *out);
