/* auth = { type = "aws" }: signature version 4. */
#pragma once

#include "worker/script/api/http/request.h"

/* Adds the headers that sign a finished request. It leaves them on the stack, and may raise. False
 * if the target is no URL. */
bool aws_sign(request_args_t *request, lua_State *lua, const http_session_t *session,
              GError **error);
