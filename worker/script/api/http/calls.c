#include "worker/script/api/http/calls.h"

#include "worker/script/api/http/aws.h"
#include "worker/script/api/http/body.h"
#include "worker/script/api/http/reply.h"
#include "worker/script/api/http/resources.h"
#include "worker/script/users/binding.h"
#include "worker/script/users/errors.h"

enum { MAX_BATCH = 1000 };

typedef struct {
    int replies; /* a reference to their list */
    size_t sent, answered;
    size_t bytes; /* of the replies so far, which are all kept at once */
    bool failed;
    char *error; /* about an entry that was refused when others had already left */
    call_t calls[];
} batch_t;

/* With -H forgotten, every later request would be refused too, for as long as the run lasts. */
static _Noreturn void refuse(const user_t *user, lua_State *lua, GError *error)
{
    if (!user->class->host && user->runtime->request->http.target.data[0] == '/')
        runtime_ask_stop(user->runtime, false, "class %s has no host", user->class->name);
    binding_raise_error(lua, error);
}

bool call_start(call_t *call, const http_request_t *request, view_t method, view_t name,
                http_done_fn *done, void *context, GError **error)
{
    user_t *user = call->fiber->user;
    call->in_flight = http_send(user_session(user), request, done, context, error);
    if (!call->in_flight)
        return false;
    call->lent = LUA_NOREF;
    call->row = pending_samples_row(user->runtime->pending_samples, user->spec.group, method, name);
    usec_t now = http_call_made_at(call->in_flight);
    unanswered_begin(&call->unanswered, call->row, &user->unanswered, now, now);
    user->iteration.sent = true;
    return true;
}

/* u.headers, or nil if it has never been used. */
static void push_user_headers(const user_t *user, lua_State *lua)
{
    if (!user->has_fields) {
        lua_pushnil(lua);
        return;
    }
    lua_getfenv(lua, 1);
    lua_getfield(lua, -1, "headers");
    lua_replace(lua, -2);
}

void call_send(call_t *call, fiber_t *fiber, lua_State *lua, http_done_fn *done, void *context)
{
    user_t *user = fiber->user;
    request_args_t *request = user->runtime->request;
    if (request->has_resources)
        binding_raise(lua, "resources is for a single request, not a batch or a stream");
    push_user_headers(user, lua);
    request_args_finish(request, lua, lua_gettop(lua));
    GError *error = NULL;
    call->fiber = fiber;
    if ((request->is_signed && !aws_sign(request, lua, user_session(user), &error)) ||
        !call_start(call, &request->http, request->method_label, request->name, done, context,
                    &error))
        refuse(user, lua, error);
    call->lent = params_take_lent(request->params);
    call->expect = request->expect;
}

static void end_at(call_t *call, usec_t now)
{
    user_t *user = call->fiber->user;
    unanswered_end(&call->unanswered, call->row, &user->unanswered, now);
    call->in_flight = NULL;
    if (call->lent != LUA_NOREF)
        luaL_unref(user->runtime->lua, LUA_REGISTRYINDEX, call->lent);
}

void call_end(call_t *call, const http_reply_t *answer)
{
    end_at(call, answer->started_at + answer->latency);
}

bool call_receive(call_t *call, lua_State *lua, const http_reply_t *answer)
{
    call_end(call, answer);
    bool expected = expectation_holds(&call->expect, answer->status);
    return reply_push(lua, call->fiber, call->row, answer, expected);
}

static void on_reply(void *context, const http_reply_t *answer)
{
    call_t *call = context;
    fiber_t *fiber = call->fiber;
    if (!call_receive(call, fiber->lua, answer) && fiber_ends_on_failure(fiber))
        fiber_abandon(fiber, JOB_GAVE_UP);
    else
        fiber_wake(fiber, 1);
}

static bool wants_body(void *context, http_encoding_t encoding)
{
    const call_t *call = context;
    return bodies_want_whole(call->fiber->user->runtime->bodies, call->fiber->lua, call->row,
                             encoding);
}

void call_cancel(call_t *call)
{
    if (!call->in_flight)
        return;
    usec_t waited = http_cancel(call->in_flight);
    end_at(call, loop_now(call->fiber->user->runtime->config.loop));
    fiber_record_interrupted(call->fiber, call->row, call->unanswered.sent_at, waited);
}

static void cancel_single(fiber_t *fiber)
{
    call_cancel(FIBER_WAIT_STATE(fiber, call_t));
}

static int send_one(lua_State *lua, fiber_t *fiber, view_t method, int path)
{
    request_args_t *request = fiber->user->runtime->request;
    fiber_check_can_wait(fiber, lua, "a request");
    request_args_begin(request, lua, method, path);
    request_args_read_options(request, lua, path + 1);
    if (request->has_resources)
        return resources_send_page(fiber, lua);
    call_t *call = FIBER_WAIT_STATE(fiber, call_t);
    request->http.wants_body = wants_body;
    call_send(call, fiber, lua, on_reply, call);
    static const fiber_wait_t single = {cancel_single, .sends = true};
    return fiber_wait(fiber, &single);
}

/* u:get and its like, whose second upvalue is the HTTP method. */
static int user_verb(lua_State *lua)
{
    return send_one(lua, fiber_of_user(lua), binding_view(lua, lua_upvalueindex(2)), 2);
}

static int user_request(lua_State *lua)
{
    fiber_t *fiber = fiber_of_user(lua);
    return send_one(lua, fiber, request_args_method(fiber->user->runtime->request, lua, 2), 3);
}

static batch_t **batch_of(fiber_t *fiber)
{
    return FIBER_WAIT_STATE(fiber, batch_t *);
}

static void free_batch(fiber_t *fiber)
{
    batch_t *batch = *batch_of(fiber);
    luaL_unref(fiber->user->runtime->lua, LUA_REGISTRYINDEX, batch->replies);
    g_free(batch->error);
    g_free(batch);
}

static void finish_batch(fiber_t *fiber)
{
    const batch_t *batch = *batch_of(fiber);
    job_end_t end = batch->failed && fiber_ends_on_failure(fiber) ? JOB_GAVE_UP : JOB_RETURNED;
    if (batch->error) {
        lua_pushstring(fiber->lua, batch->error);
        end = errors_report_raised(fiber);
    } else {
        lua_rawgeti(fiber->lua, LUA_REGISTRYINDEX, batch->replies);
    }
    free_batch(fiber);
    if (end == JOB_RETURNED)
        fiber_wake(fiber, 1);
    else
        fiber_abandon(fiber, end);
}

static void on_batch_reply(void *context, const http_reply_t *answer)
{
    call_t *call = context;
    batch_t *batch = *batch_of(call->fiber);
    lua_State *lua = call->fiber->user->runtime->lua;
    batch->bytes += answer->head.length + answer->body->length;
    user_allow_reply(call->fiber->user, batch->bytes);
    lua_rawgeti(lua, LUA_REGISTRYINDEX, batch->replies);
    batch->failed |= !call_receive(call, lua, answer);
    lua_rawseti(lua, -2, (int)(call - batch->calls) + 1);
    lua_pop(lua, 1);
    if (++batch->answered == batch->sent)
        finish_batch(call->fiber);
}

/* Takes the user and the list, and sends each entry. */
static int send_entries(lua_State *lua)
{
    fiber_t *fiber = fiber_running(lua);
    batch_t *batch = *batch_of(fiber);
    for (size_t count = (size_t)lua_tointeger(lua, 3); batch->sent < count; batch->sent++) {
        lua_settop(lua, 2);
        lua_rawgeti(lua, 2, (int)batch->sent + 1);
        request_args_read_entry(fiber->user->runtime->request, lua, 3);
        call_t *call = &batch->calls[batch->sent];
        call_send(call, fiber, lua, on_batch_reply, call);
    }
    return 0;
}

static size_t count_entries(lua_State *lua)
{
    if (!lua_istable(lua, 2))
        binding_raise_type(lua, 2, "the argument of u:batch", "a list of requests");
    size_t count = lua_objlen(lua, 2), keys = 0;
    for (lua_pushnil(lua); lua_next(lua, 2); lua_pop(lua, 1))
        keys++;
    if (keys != count)
        binding_raise(lua, "u:batch takes a list, such as { \"/a\", { \"POST\", \"/b\" } }");
    if (count > MAX_BATCH)
        binding_raise(lua, "a batch holds at most %d requests", MAX_BATCH);
    return count;
}

static void cancel_batch(fiber_t *fiber)
{
    batch_t *batch = *batch_of(fiber);
    for (size_t i = 0; i < batch->sent; i++)
        call_cancel(&batch->calls[i]);
    free_batch(fiber);
}

/* If an entry is refused, those already sent are still awaited, so that they are counted. */
static int user_batch(lua_State *lua)
{
    fiber_t *fiber = fiber_of_user(lua);
    size_t count = count_entries(lua);
    fiber_check_can_wait(fiber, lua, "u:batch");
    lua_createtable(lua, (int)count, 0);
    if (count == 0)
        return 1;
    int replies = luaL_ref(lua, LUA_REGISTRYINDEX);
    lua_pushvalue(lua, lua_upvalueindex(2));
    lua_pushvalue(lua, 1);
    lua_pushvalue(lua, 2);
    lua_pushinteger(lua, (lua_Integer)count);
    batch_t *batch = *batch_of(fiber) = g_malloc0(sizeof *batch + count * sizeof(call_t));
    batch->replies = replies;
    if (lua_pcall(lua, 3, 0, 0) != LUA_OK) {
        if (batch->sent == 0) {
            free_batch(fiber);
            return lua_error(lua);
        }
        batch->error = g_strdup(lua_tostring(lua, -1));
    }
    static const fiber_wait_t batched = {cancel_batch, .sends = true};
    return fiber_wait(fiber, &batched);
}

void calls_set_methods(runtime_t *runtime)
{
    static const char *const verbs[][2] = {{"get", "GET"},       {"post", "POST"},
                                           {"put", "PUT"},       {"patch", "PATCH"},
                                           {"delete", "DELETE"}, {"head", "HEAD"}};
    lua_State *lua = runtime->lua;
    for (size_t i = 0; i < G_N_ELEMENTS(verbs); i++) {
        lua_pushlightuserdata(lua, runtime);
        lua_pushstring(lua, verbs[i][1]);
        lua_pushcclosure(lua, user_verb, 2);
        lua_setfield(lua, -2, verbs[i][0]);
    }
    lua_pushlightuserdata(lua, runtime);
    lua_pushlightuserdata(lua, runtime);
    lua_pushcclosure(lua, send_entries, 1);
    lua_pushcclosure(lua, user_batch, 2);
    lua_setfield(lua, -2, "batch");
    binding_set_functions(runtime, (const luaL_Reg[]){{"request", user_request}, {NULL, NULL}});
}
