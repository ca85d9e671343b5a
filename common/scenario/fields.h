/* Reads a table that a scenario passed in. The first failure is kept in `error`, and from then on
 * every getter returns its fallback, so a caller reads all that it needs and checks once. */
#pragma once

#include <lua.h>

#include "common/base/clock.h"
#include "common/base/error.h"

#define FIELDS_MAX_NAME 200
#define FIELDS_MAX_DURATION (366 * 24 * HOUR)

typedef struct {
    lua_State *lua;
    int table;                              /* an absolute stack index */
    const char *where;                      /* "file:line" */
    char subject[2 * FIELDS_MAX_NAME + 64]; /* such as: class "buyer", step "pay" */
    GError **error;
} fields_t;

/* A reader for the value on top of the stack, which is `noun` within `parent`. */
fields_t fields_inside(const fields_t *parent, const char *noun, ...) G_GNUC_PRINTF(2, 3);

static inline bool fields_ok(const fields_t *self)
{
    return *self->error == NULL;
}

/* Always false. */
bool fields_fail(const fields_t *self, const char *format, ...) G_GNUC_PRINTF(2, 3);

/* Fails with "KEY must be EXPECTED, not ...", describing the value on top of the stack. */
bool fields_reject(const fields_t *self, const char *key, const char *expected);

/* `; did you mean "NEAREST"?` or "", for the end of a message. The caller frees it. */
char *fields_suggest(const char *word, const char *const *known);

/* Checks that the value is a table with none but these keys, and a list of `items` beside them. */
bool fields_allow(const fields_t *self, const char *const *keys, size_t items);

bool fields_has(const fields_t *self, const char *key);

/* Fails if both keys are there. */
void fields_exclude(const fields_t *self, const char *key, const char *other);

/* Pushes the key's value if there is one and nothing has failed. */
bool fields_push(const fields_t *self, const char *key);

/* Pushes a list of 1 to `most` entries and returns its length; 0 if it pushed nothing. */
size_t fields_push_list(const fields_t *self, const char *key, size_t most);

bool fields_boolean(const fields_t *self, const char *key, bool fallback);
int64_t fields_integer(const fields_t *self, const char *key, int64_t min, int64_t max,
                       int64_t fallback);
double fields_positive(const fields_t *self, const char *key, double fallback);
double fields_rate(const fields_t *self, const char *key, double fallback);
int fields_choice(const fields_t *self, const char *key, const char *const *choices, int fallback);

/* A duration that may be 0, and one that may not. */
usec_t fields_duration(const fields_t *self, const char *key, usec_t fallback);
usec_t fields_period(const fields_t *self, const char *key, usec_t fallback);

/* A registry reference, or 0. */
int fields_function(const fields_t *self, const char *key);

/* The caller frees these. NULL if the key is absent. A lone string counts as a list of one. */
char *fields_text(const fields_t *self, const char *key);
char **fields_texts(const fields_t *self, const char *key);

/* The `name` key, which is short and printable; it is required if there is no fallback. */
char *fields_name(const fields_t *self, const char *fallback);

/* These pop the value on top of the stack, which messages call `key`. */
usec_t fields_pop_duration(const fields_t *self, const char *key);
char *fields_pop_text(const fields_t *self, const char *key);
char **fields_pop_texts(const fields_t *self, const char *key);
char *fields_pop_name(const fields_t *self);

/* A reader for the task or step on top of the stack, placed at the line of its function if that is
 * written within the class. `where` receives the place, for the caller to free. */
fields_t fields_of_entry(const fields_t *class, const char *noun, size_t index, char **where);
