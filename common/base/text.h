/* Makes other people's text safe to show or embed. The caller frees what is returned. */
#pragma once

#include <glib.h>

#include "common/base/view.h"

/* Valid UTF-8 on one line: control characters and stray bytes appear as escapes such as \n. */
char *text_escaped(view_t text);

/* The same without its secrets: the form in which any text is shown. */
char *text_printable(view_t text);

/* A Lua string literal, quotes included, whose value is exactly these bytes. */
char *text_lua_literal(view_t text);

/* The entry of the NULL-terminated `known` that `word` is a likely slip for, or NULL. */
const char *text_nearest(const char *word, const char *const *known);

/* In decimal, and several times faster than printf. */
void text_append_count(GString *out, guint64 count);

/* "s" unless the count is one. */
static inline const char *text_plural(gint64 count)
{
    return count == 1 ? "" : "s";
}
