/* A script's named values as a query, a form or a multipart body. Fields are a table by name, taken
 * in the order of the names, or a list taken as it stands. What is wrong raises a Lua error. */
#pragma once

#include <glib.h>
#include <lua.h>

#include "worker/http/client.h"

typedef struct params params_t;

params_t *params_new(void);
void params_destroy(params_t **self);

/* Drops the texts that the functions below have returned, and the strings that were lent. */
void params_forget(params_t *self, lua_State *lua);

/* A string, number or boolean as text. */
view_t params_text(params_t *self, lua_State *lua, int index, const char *what);
view_t params_join(params_t *self, const char *prefix, view_t text);

/* Percent-encodes the fields at `index`. A string is taken to be encoded already. */
void params_append_encoded(params_t *self, lua_State *lua, int index, const char *what,
                           GString *out);

/* Returns the body's content type. */
view_t params_append_multipart(params_t *self, lua_State *lua, int index, GString *out);

/* Appends the string at `index` to a body. A long one, like a long part above, is only lent. */
void params_append_string(params_t *self, lua_State *lua, int index, GString *out);

/* Gives the request that body, with the lent strings in their places. */
void params_set_body(params_t *self, const GString *body, http_request_t *request);

/* A reference that keeps the lent strings alive, which the caller releases; or LUA_NOREF. */
int params_take_lent(params_t *self);
