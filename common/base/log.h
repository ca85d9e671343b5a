/* One line on standard error for each call, from any thread. Control characters are escaped. */
#pragma once

#include <glib.h>

void log_info(const char *format, ...) G_GNUC_PRINTF(1, 2);
void log_warning(const char *format, ...) G_GNUC_PRINTF(1, 2);

/* Hands each finished line to `sink` instead; NULL restores standard error. */
void log_redirect(void (*sink)(const char *line, void *context), void *context);
