#include "worker/script/api/streams/rpc.h"

#include "common/protobuf/encode.h"
#include "common/scenario/proto.h"
#include "worker/script/api/http/calls.h"
#include "worker/script/api/http/reply.h"
#include "worker/script/api/streams/messages.h"
#include "worker/script/users/binding.h"

typedef struct {
    call_t call;
    const protobuf_method_t *method;
    uint32_t expected, max_message;
} rpc_t;

const protobuf_method_t *rpc_find_method(lua_State *lua)
{
    const protobuf_schema_t *schema = scenario_proto_schema(lua, 2);
    if (!schema)
        binding_raise_type(lua, 2, "the first argument", "what throng.proto returned");
    GError *error = NULL;
    const protobuf_method_t *method =
        protobuf_schema_method(schema, binding_string(lua, 3, "the method"), &error);
    if (!method)
        binding_raise_error(lua, error);
    return method;
}

static void push_target(lua_State *lua, view_t host, const protobuf_method_t *method)
{
    if (!host.data) {
        lua_pushstring(lua, method->path);
        return;
    }
    if (!url_is_whole(host))
        binding_raise(lua, "host must start with http:// or https://");
    lua_pushlstring(lua, host.data, host.length - (host.data[host.length - 1] == '/'));
    lua_pushstring(lua, method->path);
    lua_concat(lua, 2);
}

void rpc_begin_request(request_args_t *request, lua_State *lua, const protobuf_method_t *method,
                       stream_options_t *options, int index, stream_kind_t kind,
                       grpc_timeout_t *timeout)
{
    int request_options = stream_options_read(options, lua, index, kind);
    push_target(lua, options->host, method);
    request_args_begin(request, lua, HTTP_LITERAL("POST"), lua_gettop(lua));
    request->name = view_of(method->name);
    request_args_read_options(request, lua, request_options);
    request->method_label = HTTP_LITERAL("GRPC");
    request->http.transport = HTTP_NATIVE_2;
    request->http.max_redirects = 0;
    request->http.max_body = GRPC_PREFIX_BYTES + options->limits.max_message;

    request_args_add_header(request, HTTP_LITERAL("content-type"),
                            HTTP_LITERAL("application/grpc"));
    request_args_add_header(request, HTTP_LITERAL("te"), HTTP_LITERAL("trailers"));
    request_args_add_header(request, HTTP_LITERAL("grpc-accept-encoding"), HTTP_LITERAL("gzip"));
    /* Left out, or a proxy may compress the whole body. */
    request_args_add_header(request, HTTP_LITERAL("accept-encoding"), (view_t){0});
    if (options->compresses)
        request_args_add_header(request, HTTP_LITERAL("grpc-encoding"), HTTP_LITERAL("gzip"));
    usec_t deadline = kind == FOR_RPC ? request->http.timeout : options->limits.total_timeout;
    if (deadline < NEVER) {
        *timeout = grpc_timeout(deadline);
        request_args_add_header(request, HTTP_LITERAL("grpc-timeout"), view_of(timeout->text));
    }
}

view_t rpc_encode(request_args_t *request, lua_State *lua, int index,
                  const protobuf_method_t *method)
{
    GError *error = NULL;
    if (!protobuf_encode(lua, index, method->input, g_string_truncate(request->body, 0), &error))
        binding_raise_error(lua, error);
    return http_text_of(request->body);
}

/* Leaves just the message in the reply's body, or after a failure the server's words. */
static grpc_outcome_t unwrap(const rpc_t *self, const http_reply_t *reply, buffer_t *out)
{
    grpc_outcome_t outcome = grpc_judge(reply);
    if (outcome.code != GRPC_OK) {
        buffer_append(out, outcome.details.data ? outcome.details : buffer_view(reply->body));
        return outcome;
    }
    view_t message = buffer_view(reply->body);
    outcome =
        reply->body_cut ? grpc_too_long() : grpc_read_message(&message, self->max_message, out);
    if (outcome.code != GRPC_OK) {
        buffer_release(out);
    } else if (!out->data) {
        *out = *reply->body;
        *reply->body = (buffer_t){0};
        memmove(out->data, message.data, out->length = message.length);
    }
    return outcome;
}

static void on_reply(void *context, const http_reply_t *answer)
{
    rpc_t *self = context;
    fiber_t *fiber = self->call.fiber;
    lua_State *lua = fiber->lua;
    call_end(&self->call, answer);
    buffer_t body = {0};
    grpc_outcome_t outcome = unwrap(self, answer, &body);
    if (outcome.code == GRPC_OK)
        messages_note(fiber->user->runtime, lua, "<", buffer_view(&body), false,
                      self->method->output);
    http_reply_t reply = *answer;
    reply.body = &body;
    reply.body_cut = false;
    reply.encoding = HTTP_IDENTITY;
    grpc_apply(&reply, &outcome, self->expected);
    bool is_ok = reply_push(lua, fiber, self->call.row, &reply, true);
    buffer_release(&body);
    if (!is_ok && fiber_ends_on_failure(fiber)) {
        fiber_abandon(fiber, JOB_GAVE_UP);
        return;
    }
    view_t trailers = answer->trailers.length > 0 ? answer->trailers : answer->head;
    lua_pushstring(lua, grpc_code_names[outcome.code]);
    lua_pushlstring(lua, trailers.data, trailers.length);
    lua_pushstring(lua, self->method->output->name);
    fiber_wake(fiber, 4);
}

static void cancel(fiber_t *fiber)
{
    call_cancel(&FIBER_WAIT_STATE(fiber, rpc_t)->call);
}

/* The request's body is framed and perhaps compressed by now, and is not to be touched. */
static void note_sent(runtime_t *runtime, lua_State *lua, const protobuf_method_t *method)
{
    g_autoptr(GString) bytes = g_string_new("");
    if (protobuf_encode(lua, 4, method->input, bytes, NULL))
        messages_note(runtime, lua, ">", http_text_of(bytes), false, method->input);
}

/* (u, api, method, message, options) gives the reply, its status, its trailers and its type. */
static int call(lua_State *lua)
{
    static const fiber_wait_t calling = {cancel, .sends = true};
    fiber_t *fiber = fiber_of_user(lua);
    request_args_t *request = fiber->user->runtime->request;
    fiber_check_can_wait(fiber, lua, "a request");
    lua_settop(lua, 5);
    const protobuf_method_t *method = rpc_find_method(lua);
    if (method->client_streaming || method->server_streaming)
        binding_raise(lua, "%s is a streaming method: use u:grpc_stream", method->name);
    stream_options_t options;
    grpc_timeout_t timeout;
    rpc_begin_request(request, lua, method, &options, 5, FOR_RPC, &timeout);

    buffer_t frame = {0};
    grpc_write_message(&frame, rpc_encode(request, lua, 4, method), options.compresses);
    http_text_append(g_string_truncate(request->body, 0), buffer_view(&frame));
    buffer_release(&frame);
    params_set_body(request->params, request->body, &request->http);

    rpc_t *self = FIBER_WAIT_STATE(fiber, rpc_t);
    call_send(&self->call, fiber, lua, on_reply, self);
    if (fiber->user->runtime->config.hooks.note)
        note_sent(fiber->user->runtime, lua, method);
    self->method = method;
    self->expected = options.expected;
    self->max_message = (uint32_t)options.limits.max_message;
    return fiber_wait(fiber, &calling);
}

static int parse_headers(lua_State *lua)
{
    reply_push_headers(lua, binding_string(lua, 1, "the header lines"));
    return 1;
}

const luaL_Reg rpc_functions[] = {{"rpc", call}, {"parse_headers", parse_headers}, {NULL, NULL}};
