/* Unary gRPC calls, and the request that every kind of call starts with. */
#pragma once

#include <lauxlib.h>

#include "common/protobuf/schema.h"
#include "worker/script/api/http/request.h"
#include "worker/script/api/streams/options.h"
#include "worker/streams/grpc/wire.h"

/* From the object of throng.proto at index 2, and the name at 3. */
const protobuf_method_t *rpc_find_method(lua_State *lua);

/* Reads the options at that index. `timeout` holds a header's text until the request is sent. */
void rpc_begin_request(request_args_t *request, lua_State *lua, const protobuf_method_t *method,
                       stream_options_t *options, int index, stream_kind_t kind,
                       grpc_timeout_t *timeout);

/* The message at `index` as bytes, which last until the next request or message is read. */
view_t rpc_encode(request_args_t *request, lua_State *lua, int index,
                  const protobuf_method_t *method);

extern const luaL_Reg rpc_functions[];
