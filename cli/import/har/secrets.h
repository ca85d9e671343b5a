/* Finds the credentials in a recording, by their names and by their values, and writes look-ups of
 * throng.env in their place. Functions that return text return Lua. */
#pragma once

#include "cli/import/lua_writer.h"

typedef struct secrets secrets_t;

secrets_t *secrets_new(void);
void secrets_destroy(secrets_t **self);

/* Writes with `writer` from now on. Values that were learnt stay known; variables are named anew.
 */
void secrets_begin(secrets_t *self, lua_writer_t *writer);

/* The variables that were looked up, as Lua strings, and how many look-ups there are. */
const GPtrArray *secrets_variables(const secrets_t *self);
size_t secrets_use_count(const secrets_t *self);

/* Goes by the name and, where that leaves doubt, by whether the value looks like one. */
bool secrets_is_credential(const char *name, const char *value);

/* Has a credential replaced wherever else it appears, if it cannot be mistaken for a word. */
void secrets_learn(secrets_t *self, const char *name, const char *value);

/* A look-up for what is known to be a credential. Equal values share a variable. */
const char *secrets_look_up(secrets_t *self, const char *name, const char *value);

/* A look-up if the name says so, or else the value with the credentials inside it replaced. */
const char *secrets_field(secrets_t *self, const char *name, const char *value);

/* Adds `text` to the parts of a concatenation. Returns how many bytes precede any credential. */
size_t secrets_add_text(secrets_t *self, GPtrArray *parts, const char *text);
const char *secrets_text(secrets_t *self, const char *text);
