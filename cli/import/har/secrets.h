/* Finds the credentials in a recording, by their names and by their values, and writes look-ups of
 * throng.env in their place. Functions that return text return Lua. */
#pragma once

#include "cli/import/har/correlation/supplies.h"

typedef struct secrets secrets_t;

secrets_t *secrets_new(void);
void secrets_destroy(secrets_t **self);

/* Writes with `writer` from now on. Values that were learnt stay known; variables are named anew.
 * What `supplies` has, unless that is NULL, is taken from there and needs no variable. */
void secrets_begin(secrets_t *self, lua_writer_t *writer, supplies_t *supplies);

/* The variables that were looked up, as Lua strings, and how many values were replaced. */
const GPtrArray *secrets_variables(const secrets_t *self);
size_t secrets_use_count(const secrets_t *self);

/* Has a credential replaced wherever else it appears, if it cannot be mistaken for a word. */
void secrets_learn(secrets_t *self, const char *name, const char *value);
bool secrets_are_within(const secrets_t *self, const char *text);

/* A look-up for what is known to be a credential. Equal values share a variable. */
const char *secrets_look_up(secrets_t *self, const char *name, const char *value);

/* A look-up if the name says so, or else the value with the credentials inside it replaced. */
const char *secrets_field(secrets_t *self, const char *name, const char *value);

/* Adds `text` to the parts of a concatenation. Returns how many bytes precede any credential. */
size_t secrets_add_text(secrets_t *self, GPtrArray *parts, const char *text);
const char *secrets_text(secrets_t *self, const char *text);
