/* worker/http/client.h as a target that counts, and holds each request against the rules. */
#include "tests/simulation/world.h"
#include "worker/http/client.h"
#include "worker/script/api/streams/streams.h"

struct http_context {
    loop_t *loop;
};

struct http_client {
    loop_t *loop;
    target_t *target;
};

struct http_session {
    http_client_t *client;
    uint32_t user_id;
};

struct http_call {
    loop_timer_t reply;
    http_client_t *client;
    http_done_fn *done;
    void *context;
    usec_t started_at;
};

http_context_t *http_context_new(loop_t *loop, engine_t engine)
{
    (void)engine;
    return g_memdup2(&(http_context_t){loop}, sizeof(http_context_t));
}

void http_context_destroy(http_context_t **self)
{
    g_clear_pointer(self, g_free);
}

void http_context_trace(http_context_t *self, http_trace_fn *trace, void *context)
{
    (void)self, (void)trace, (void)context;
}

http_client_t *http_client_new(http_context_t *context, const char *host,
                               const plan_http_t *options, GError **error)
{
    (void)options, (void)error;
    http_client_t client = {context->loop, &world.targets[host[strlen(host) - 1] - '0']};
    return g_memdup2(&client, sizeof client);
}

void http_client_destroy(http_client_t **self)
{
    g_clear_pointer(self, g_free);
}

http_session_t *http_session_new(http_client_t *client, uint32_t user_id)
{
    http_session_t *self = g_memdup2(&(http_session_t){client, user_id}, sizeof(http_session_t));
    client->target->highest_id = MAX(client->target->highest_id, user_id);
    client->target->latest_user[user_id % MAX_IDS] = self;
    return self;
}

void http_session_reset(http_session_t *self)
{
    (void)self;
}

void http_session_clear_cookies(http_session_t *self)
{
    (void)self;
}

/* The simulation's scripts use no streams, cookies, resources or signatures. */
void streams_push_methods(G_GNUC_UNUSED runtime_t *runtime, lua_State *lua)
{
    lua_newtable(lua);
}

void streams_destroy(G_GNUC_UNUSED runtime_t *runtime)
{
}

http_jar_t **http_session_jar(G_GNUC_UNUSED http_session_t *self)
{
    g_assert_not_reached();
}

http_cache_t **http_session_cache(G_GNUC_UNUSED http_session_t *self)
{
    g_assert_not_reached();
}

bool http_session_locate(G_GNUC_UNUSED const http_session_t *self, G_GNUC_UNUSED view_t target,
                         G_GNUC_UNUSED url_t *url, G_GNUC_UNUSED GError **error)
{
    g_assert_not_reached();
}

void http_session_destroy(http_session_t **self)
{
    g_clear_pointer(self, g_free);
}

static void answer(loop_timer_t *timer)
{
    http_call_t call = *(http_call_t *)timer;
    g_free(timer);
    call.client->target->replies++;
    call.done(call.context,
              &(http_reply_t){.status = 200,
                              .head = view_of(""),
                              .body = &(buffer_t){0},
                              .origin = view_of(""),
                              .path = view_of("/"),
                              .started_at = call.started_at,
                              .latency = loop_now(call.client->loop) - call.started_at});
}

static void count(target_t *target, view_t path)
{
    g_autofree char *text = g_strndup(path.data, path.length);
    target->requests++;
    target->iterations += g_str_has_prefix(text, "/work");
    if (g_str_has_prefix(text, "/work/"))
        world_require(target->rows[g_ascii_strtoll(text + strlen("/work/"), NULL, 10)]++ == 0,
                      "no `once` row is used twice");
}

http_call_t *http_send(http_session_t *session, const http_request_t *request, http_done_fn *done,
                       void *context, GError **error)
{
    (void)error;
    http_client_t *client = session->client;
    world_require(client->target->latest_user[session->user_id % MAX_IDS] == session,
                  "no user id is held twice");
    world_require(world.now <= client->loop->node->heard_master_at + HEARTBEAT_TIMEOUT,
                  "no load goes on without a master");
    count(client->target, request->target);

    http_call_t *call = g_new(http_call_t, 1);
    *call = (http_call_t){{answer, 0}, client, done, context, loop_now(client->loop)};
    usec_t latency = (usec_t)rng_below(&world.rng, 150 * MILLISECOND);
    loop_timer_start(client->loop, &call->reply, call->started_at + latency);
    return call;
}

usec_t http_call_made_at(const http_call_t *call)
{
    return call->started_at;
}

usec_t http_cancel(http_call_t *call)
{
    usec_t waited = loop_now(call->client->loop) - call->started_at;
    loop_timer_stop(call->client->loop, &call->reply);
    g_free(call);
    return waited;
}
