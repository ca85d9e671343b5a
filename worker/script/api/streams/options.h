/* The options of the calls that open a stream. What is wrong raises a Lua error. */
#pragma once

#include <lua.h>

#include "worker/streams/framing.h"
#include "worker/streams/message_stream.h"

typedef enum {
    FOR_HTTP = 1 << 0,
    FOR_WEBSOCKET = 1 << 1,
    FOR_TCP = 1 << 2,
    FOR_RPC = 1 << 3,
    FOR_GRPC_STREAM = 1 << 4,
} stream_kind_t;

/* Its texts are left on the stack. */
typedef struct {
    stream_limits_t limits;
    bool compresses;
    const char *protocols; /* with commas between; or NULL */
    view_t host;           /* of gRPC; no data if it is the class's */
    uint32_t expected;     /* a bit for each gRPC code */

    /* TCP's. */
    framing_t framing;
    view_t name;
    usec_t timeout; /* 0 if not given */
} stream_options_t;

/* Returns the index of a table with the options that belong to the request, or of nil. */
int stream_options_read(stream_options_t *self, lua_State *lua, int index, stream_kind_t kind);
