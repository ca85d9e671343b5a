/* Tells from a script's code whether it could read the body of a reply that it is waiting for. */
#pragma once

#include <lua.h>

#include "common/plan/bundle.h"

typedef struct reply_use reply_use_t;

/* The bundle must outlive it. */
reply_use_t *reply_use_new(const bundle_t *bundle);
void reply_use_destroy(reply_use_t **self);

/* `thread` is in the C function whose result will be the reply. In doubt it is true. */
bool reply_use_may_read(reply_use_t *self, lua_State *thread);
