/* Hides credentials in what is shown or reported. The caller frees the texts that are returned. */
#pragma once

#include <glib.h>

#include "common/base/view.h"

typedef struct mask mask_t;

/* `env` holds the "KEY=VALUE" of each -e. */
mask_t *mask_new(const GPtrArray *env);
void mask_destroy(mask_t **self);

/* Hides the values given with -e, except those too short to tell from ordinary text, and the
 * credentials in any JSON that the message quotes. */
char *mask_message(const mask_t *self, view_t text);

/* A request's name without the -e values whose keys mark them as credentials, or NULL if it has
 * none. Other values stay, since thresholds go by names. */
char *mask_name(const mask_t *self, view_t name);

/* Also hides whatever goes by a name like "password" or "token" in a URL, header lines, JSON, XML
 * or a form. */
char *mask_text(const mask_t *self, view_t text);

/* The same, for at most the first `length` bytes. */
char *mask_excerpt(const mask_t *self, view_t text, size_t length);
