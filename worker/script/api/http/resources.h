/* A request with `resources`: the page, and then what it embeds, each as a request of its own. */
#pragma once

#include "worker/script/users/fiber.h"

/* Sends the request that has just been read, and waits for all of it. Return what this returns. */
int resources_send_page(fiber_t *fiber, lua_State *lua);
