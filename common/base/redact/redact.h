/* Hides secrets, by the rule in docs/secrets.md. text_printable and label_new apply it, so most
 * code need not. Any thread may call these, and the caller frees what they return. */
#pragma once

#include <glib.h>

#include "common/base/view.h"

/* How far past the end of an excerpt it looks. */
enum { REDACT_MARGIN = 4096 };

/* `env` holds the "KEY=VALUE" of each -e. It holds for the whole process, in place of any earlier
 * one, so that every process of a run makes the same names. */
void redact_use_env(const GPtrArray *env);

/* The same for this thread alone, until it is given NULL. Meanwhile redact_use_env does nothing
 * on it. */
void redact_set_thread_env(const GPtrArray *env);

/* A name or message without its secrets. Doing it again hides nothing less. */
char *redact_message(view_t text);

/* The same, or NULL if there is nothing to hide, which is cheap to find out. */
GString *redact_if_secret(view_t text);

/* For a URL, head or body, where a doubtful name is enough to hide a value. */
char *redact_http(view_t text);

/* The same, for at most the first `length` bytes. */
char *redact_excerpt(view_t text, size_t length);
