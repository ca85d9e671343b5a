/* Judges and counts the calls of a check method, whatever it is called on. */
#pragma once

#include "worker/script/users/state.h"
#include "worker/stats/stream_rows.h"

typedef struct checks checks_t;

checks_t *checks_new(void);
void checks_destroy(checks_t **self);

/* Judges the condition at index 2, whose label is at 3. If it fails, pushes the message, and the
 * caller fails what is at index 1. A reply there must begin with its sample_ref_t. `stream` is
 * NULL unless it is a stream that is checked. */
bool check_holds(lua_State *lua, stream_row_t *stream);
