/* The values that replies have supplied so far, for later requests to take.
 *
 * A token is recognised by its value alone. A short id also needs a name that agrees, and a hidden
 * field its own name. What the browser sent before any reply had it is the user's own, and stays.
 */
#pragma once

#include "cli/import/scenario_builder.h"
#include "common/base/view.h"

typedef struct supplies supplies_t;

/* Where a reply is at hand in the scenario. */
typedef struct {
    const char *reply;     /* Lua, such as "r" or "r[2]" */
    GPtrArray *statements; /* that follow its request; taking a value adds one */
} source_t;

typedef struct {
    const char *name, *value;
    const char *owners[2]; /* names of what a bare "id" may belong to; either may be NULL */
    bool is_id;            /* whatever its name */
    bool is_one_of_many;   /* so its name has to agree */
    bool is_field;         /* of a form, which sends it back under the same name */
} offer_t;

supplies_t *supplies_new(scenario_builder_t *builder);
void supplies_destroy(supplies_t **self);

/* Give it the texts of all requests first. Values that are in none are then passed over cheaply. */
void supplies_expect(supplies_t *self, const char *text);

/* Whether the offer is worth locating. `lua` reads its value from the source's reply. */
bool supplies_want(const supplies_t *self, const offer_t *offer);
void supplies_add(supplies_t *self, const offer_t *offer, source_t source, const char *lua);

/* Both texts must outlast it. */
void supplies_add_cookie(supplies_t *self, const char *name, const char *value);

/* Has a field called `name` take the id that is known under `known_name`. */
void supplies_add_alias(supplies_t *self, const char *name, const char *known_name,
                        const char *value);

/* Counts the bytes that locating a value reads. False, with a gap, once there are too many. */
bool supplies_spend(supplies_t *self, size_t bytes);

bool supplies_was_typed(const supplies_t *self, const char *text);

/* These return Lua for the value as text, or NULL; the first two then note it as the user's own.
 * `before` is the path's last fixed segment. The third is for what is known to be a credential. */
const char *supplies_take_field(supplies_t *self, const char *name, const char *value);
const char *supplies_take_segment(supplies_t *self, const char *before, const char *value);
const char *supplies_take_token(supplies_t *self, const char *value);

/* The same for a token at that offset, whose length it sets. */
const char *supplies_take_within(supplies_t *self, view_t text, size_t at, size_t *length);

size_t supplies_take_count(const supplies_t *self);
