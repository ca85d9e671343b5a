/* One line on standard error for each call, from any thread. Secrets are hidden, and control
 * characters escaped. */
#pragma once

#include <glib.h>

void log_info(const char *format, ...) G_GNUC_PRINTF(1, 2);
void log_warning(const char *format, ...) G_GNUC_PRINTF(1, 2);

/* A link that the user is to follow, so the token in it stays. */
void log_link(const char *prefix, const char *url);

/* Hands each finished line to `sink` instead; NULL restores standard error. */
void log_redirect(void (*sink)(const char *line, void *context), void *context);
