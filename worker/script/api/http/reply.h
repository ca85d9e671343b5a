/* `r`: one userdata that holds a reply's bytes, and makes Lua values of them on demand. */
#pragma once

#include "worker/script/api/http/head.h"
#include "worker/script/users/fiber.h"

void reply_register(runtime_t *runtime);

/* Records the fiber's request and pushes its reply. False if the request failed. */
bool reply_push(lua_State *lua, fiber_t *fiber, recorder_row_t *row, const http_reply_t *answer,
                bool status_expected);

/* For the examples of pending_samples_new. */
view_t reply_body_start(void *runtime, const sample_ref_t *ref, size_t length);

/* Raises an error unless the `count` values from index 2 on are keys and positions. */
void reply_check_json_path(lua_State *lua, int count);
