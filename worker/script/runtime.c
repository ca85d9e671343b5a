#include "worker/script/runtime.h"

#include "worker/script/api/check.h"
#include "worker/script/api/data.h"
#include "worker/script/api/http/body.h"
#include "worker/script/api/http/reply.h"
#include "worker/script/api/http/request.h"
#include "worker/script/api/metrics.h"
#include "worker/script/api/regex.h"
#include "worker/script/api/streams/streams.h"
#include "worker/script/api/user.h"
#include "worker/script/users/fiber.h"
#include "worker/script/users/shared.h"

/* Keeps the draws of tasks and waits apart from the sequence of math.random. */
#define RNG_STREAM (UINT64_C(1) << 40)

enum { BALLAST = 512 << 10 };

static double *sum_weights(const plan_class_t *class)
{
    double *sums = g_new(double, class->task_count);
    for (size_t i = 0; i < class->task_count; i++)
        sums[i] = (i > 0 ? sums[i - 1] : 0) + class->tasks[i].weight;
    return sums;
}

static bool prepare_classes(runtime_t *self, GError **error)
{
    self->classes = g_new0(class_state_t, self->plan->class_count);
    for (size_t i = 0; i < self->plan->class_count; i++) {
        const plan_class_t *class = &self->plan->classes[i];
        self->classes[i].weight_sums = sum_weights(class);
        self->classes[i].client = http_client_new(self->http, class->host, &class->http, error);
        if (!self->classes[i].client) {
            g_prefix_error(error, "%s: class %s: ", class->where, class->name);
            return false;
        }
    }
    return true;
}

/* Lua collects each time that its heap has doubled. A small script's would double every hundred
 * replies, were it not for this block, which is never touched. */
static void add_ballast(lua_State *lua)
{
    lua_newuserdata(lua, BALLAST);
    lua_setfield(lua, LUA_REGISTRYINDEX, "throng.ballast");
}

runtime_t *runtime_new(const runtime_config_t *config, GError **error)
{
    runtime_t *self = g_new0(runtime_t, 1);
    self->config = *config;
    self->plan = scenario_plan(config->scenario);
    self->sandbox = scenario_sandbox(config->scenario);
    self->lua = sandbox_state(self->sandbox);
    self->rng = rng_seeded((uint64_t)config->settings->seed, RNG_STREAM + config->worker_index);
    self->http = http_context_new(config->loop, config->settings->engine);
    if (config->hooks.trace)
        http_context_trace(self->http, config->hooks.trace, config->hooks.context);
    self->pending_samples =
        pending_samples_new(config->stats, (body_reader_t){reply_body_start, self});
    self->checks = checks_new();
    self->bodies = bodies_new(self);
    self->request = request_args_new(config->settings->timeout);
    self->regexes = regexes_new(self->lua);
    self->shared = shared_new(self);
    add_ballast(self->lua);
    user_object_register(self);
    reply_register(self);
    data_register(self);
    metrics_register(self);
    if (!prepare_classes(self, error))
        runtime_destroy(&self);
    return self;
}

void runtime_destroy(runtime_t **self)
{
    runtime_t *runtime = g_steal_pointer(self);
    if (!runtime)
        return;
    while (!LIST_EMPTY(&runtime->users))
        user_discard(LIST_FIRST(&runtime->users));
    streams_destroy(runtime);
    fiber_free_idle(runtime);
    for (size_t i = 0; i < runtime->plan->class_count; i++) {
        http_client_destroy(&runtime->classes[i].client);
        g_free(runtime->classes[i].weight_sums);
    }
    bodies_stop(runtime->bodies);
    http_context_destroy(&runtime->http);
    shared_destroy(&runtime->shared);
    checks_destroy(&runtime->checks);
    regexes_destroy(&runtime->regexes);
    request_args_destroy(&runtime->request);
    pending_samples_destroy(&runtime->pending_samples);
    loop_timer_stop(runtime->config.loop, &runtime->stop.timer);
    g_free(runtime->stop.reason);
    g_free(runtime->next_rows);
    g_free(runtime->classes);
    g_free(runtime);
}

void runtime_flush(runtime_t *self, bool with_lines)
{
    pending_samples_flush(self->pending_samples, with_lines);
}

char *runtime_take_shared(runtime_t *self)
{
    return shared_take(self->shared);
}

void runtime_merge_shared(runtime_t *self, view_t json)
{
    shared_merge(self->shared, json);
}
