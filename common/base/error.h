/* Failures travel as a GError whose message names the cause and place, ready to be printed. */
#pragma once

#include <glib.h>
#include <stdbool.h>

/* Sets *error, unless error is NULL. Always false, so that a caller can return it. */
bool error_set(GError **error, const char *format, ...) G_GNUC_PRINTF(2, 3);
