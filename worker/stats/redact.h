/* Hides credentials in what is shown or reported. The caller frees the texts that are returned. */
#pragma once

#include <glib.h>

#include "common/base/view.h"

typedef struct redactor redactor_t;

/* How far past the end of an excerpt it looks. */
enum { REDACT_MARGIN = 4096 };

/* `env` holds the "KEY=VALUE" of each -e. */
redactor_t *redactor_new(const GPtrArray *env);
void redactor_destroy(redactor_t **self);

/* Hides the values given with -e, except those too short to tell from ordinary text, and the
 * credentials in any JSON that the message quotes. */
char *redact_message(const redactor_t *self, view_t text);

/* A request's name without the -e values whose keys mark them as credentials, or NULL if it has
 * none. Other values stay, since thresholds go by names. */
char *redact_name(const redactor_t *self, view_t name);

/* Also hides whatever goes by a name like "password" or "token" in a URL, header lines, JSON, XML
 * or a form. */
char *redact_text(const redactor_t *self, view_t text);

/* The same, for at most the first `length` bytes. */
char *redact_excerpt(const redactor_t *self, view_t text, size_t length);
