#include "worker/script/api/streams/open.h"

#include "worker/script/api/streams/handle.h"
#include "worker/script/api/streams/options.h"
#include "worker/script/api/streams/rpc.h"
#include "worker/streams/grpc/stream.h"
#include "worker/streams/http_stream.h"
#include "worker/streams/tcp.h"
#include "worker/streams/websocket/websocket.h"

enum { SWITCHING_PROTOCOLS = 101 };

static fiber_t *opening_fiber(lua_State *lua, int argument_count)
{
    fiber_t *fiber = fiber_of_user(lua);
    fiber_check_can_wait(fiber, lua, "a stream");
    lua_settop(lua, argument_count);
    return fiber;
}

/* If the request is refused, Lua collects the handle and its stream. */
static int send_request(handle_t *handle, fiber_t *fiber, lua_State *lua)
{
    request_args_t *request = handle->runtime->request;
    int top = lua_gettop(lua);
    request->http.stream = handle->stream->protocol->events;
    call_send(FIBER_WAIT_STATE(fiber, call_t), fiber, lua, message_stream_on_done, handle->stream);
    lua_pushvalue(lua, top);
    return handle_await_opening(handle, fiber, lua, request->name);
}

/* (u, method, path, options) */
static int open_http(lua_State *lua)
{
    fiber_t *fiber = opening_fiber(lua, 4);
    request_args_t *request = fiber->user->runtime->request;
    stream_options_t options;
    int request_options = stream_options_read(&options, lua, 4, FOR_HTTP);
    request_args_begin(request, lua, request_args_method(request, lua, 2), 3);
    request_args_read_options(request, lua, request_options);
    handle_t *handle = handle_push(lua, fiber->user);
    stream_setup_t setup = handle_setup(handle, &options.limits);
    handle->stream = http_stream_new(&setup);
    return send_request(handle, fiber, lua);
}

/* (u, path or http URL, options) */
static int open_websocket(lua_State *lua)
{
    fiber_t *fiber = opening_fiber(lua, 3);
    request_args_t *request = fiber->user->runtime->request;
    stream_options_t options;
    int request_options = stream_options_read(&options, lua, 3, FOR_WEBSOCKET);
    request_args_begin(request, lua, view_of("GET"), 2);
    request_args_read_options(request, lua, request_options);
    if (request->body_option)
        binding_raise(lua, "a WebSocket is opened with no %s; send that once it is open",
                      request->body_option);
    if (!request->expect.listed)
        request->expect =
            (expectation_t){true, {[SWITCHING_PROTOCOLS / 8] = 1 << SWITCHING_PROTOCOLS % 8}};
    request->method_label = view_of(websocket_protocol.name);
    request->http.transport = HTTP_NATIVE_1_1;

    handle_t *handle = handle_push(lua, fiber->user);
    stream_setup_t setup = handle_setup(handle, &options.limits);
    http_header_t headers[WEBSOCKET_MAX_HEADERS];
    size_t count = 0;
    handle->stream = websocket_new(&setup, options.protocols, options.compresses, headers, &count);
    for (size_t i = 0; i < count; i++)
        request_args_add_header(request, headers[i].name, headers[i].value);
    return send_request(handle, fiber, lua);
}

/* (u, api, method, options) */
static int open_grpc(lua_State *lua)
{
    fiber_t *fiber = opening_fiber(lua, 4);
    request_args_t *request = fiber->user->runtime->request;
    const protobuf_method_t *method = rpc_find_method(lua);
    stream_options_t options;
    grpc_timeout_t timeout;
    rpc_begin_request(request, lua, method, &options, 4, FOR_GRPC_STREAM, &timeout);
    request->http.body_is_open = true;

    handle_t *handle = handle_push(lua, fiber->user);
    stream_setup_t setup = handle_setup(handle, &options.limits);
    handle->method = method;
    handle->stream = grpc_stream_new(&setup, options.expected, options.compresses);
    return send_request(handle, fiber, lua);
}

static origin_t *read_address(lua_State *lua, view_t address)
{
    bool is_secure = g_ascii_strncasecmp(address.data, "tls://", strlen("tls://")) == 0;
    const char *colon = strrchr(address.data, ':');
    if ((!is_secure && g_ascii_strncasecmp(address.data, "tcp://", strlen("tcp://")) != 0) ||
        !g_ascii_isdigit(colon[1]) || strpbrk(address.data + strlen("tcp://"), "/?#@"))
        binding_raise(lua, "the address must be tcp://HOST:PORT or tls://HOST:PORT");
    lua_pushfstring(lua, "%s://%s", is_secure ? "https" : "http", address.data + strlen("tcp://"));
    url_t url = {0};
    GError *error = NULL;
    if (!url_parse(&url, binding_view(lua, -1), &error))
        binding_raise_error(lua, error);
    lua_pop(lua, 1);
    origin_t *origin = g_steal_pointer(&url.origin);
    url_clear(&url);
    return origin;
}

/* (u, address, options) */
static int open_tcp(lua_State *lua)
{
    fiber_t *fiber = opening_fiber(lua, 3);
    user_t *user = fiber->user;
    view_t address = binding_string(lua, 2, "the address");
    stream_options_t options;
    stream_options_read(&options, lua, 3, FOR_TCP);
    handle_t *handle = handle_push(lua, user);
    endpoint_t endpoint;
    if (!http_session_endpoint(user_session(user), read_address(lua, address), &endpoint)) {
        origin_unref(&endpoint.origin);
        binding_raise(lua, "u:connect cannot use the class's proxy");
    }
    stream_setup_t setup = handle_setup(handle, &options.limits);
    usec_t timeout = options.timeout ? options.timeout : user->runtime->config.settings->timeout;
    handle->stream = tcp_stream_new(&setup, &endpoint, &options.framing, timeout);

    view_t name = options.name.data ? options.name : address;
    call_t *call = FIBER_WAIT_STATE(fiber, call_t);
    *call = (call_t){.row = pending_samples_row(user->runtime->pending_samples, user->spec.group,
                                                view_of(handle->stream->protocol->name), name),
                     .lent = LUA_NOREF};
    usec_t now = handle_now(handle);
    unanswered_begin(&call->unanswered, call->row, &user->unanswered, now, now);
    user->iteration.sent = true;
    runtime_note(user->runtime, NOTE_DETAIL, "> connect %s", address.data);
    return handle_await_opening(handle, fiber, lua, name);
}

const luaL_Reg open_functions[] = {{"open_http", open_http},
                                   {"open_websocket", open_websocket},
                                   {"open_grpc", open_grpc},
                                   {"open_tcp", open_tcp},
                                   {NULL, NULL}};
