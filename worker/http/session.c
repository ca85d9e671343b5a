#include "worker/http/session.h"

enum { MANY_POOLS = 256 };

http_context_t *http_context_new(loop_t *loop, engine_t engine)
{
    http_context_t *self = g_new0(http_context_t, 1);
    self->loop = loop;
    self->choice = engine;
    self->network = network_new(loop);
    self->curl = http_curl_new(loop);
    self->deadlines.loop = loop;
    self->spare_calls = g_ptr_array_new_with_free_func((GDestroyNotify)http_call_free);
    return self;
}

void http_context_destroy(http_context_t **self)
{
    http_context_t *context = g_steal_pointer(self);
    if (!context)
        return;
    g_ptr_array_unref(context->spare_calls);
    deadlines_clear(&context->deadlines);
    url_cache_clear(&context->urls);
    http_curl_destroy(&context->curl);
    network_destroy(&context->network);
    g_free(context);
}

void http_context_trace(http_context_t *self, http_trace_fn *trace, void *context)
{
    self->trace = trace;
    self->trace_context = context;
}

static bool choose_engine(http_client_t *self, GError **error)
{
    const http_context_t *context = self->context;
    if (self->options->proxy && context->choice == ENGINE_NATIVE)
        return error_set(error, "the native engine cannot use a proxy: leave out --engine native");
    if (self->options->proxy || context->choice == ENGINE_CURL)
        self->engine = context->curl;
    else
        self->engine = self->options->version == HTTP_VERSION_2 ? &h2_engine : &h1_engine;
    return true;
}

static bool read_host(http_client_t *self, const char *host, GError **error)
{
    if (!host || url_parse(&self->base, view_of(host), error))
        return true;
    g_prefix_error(error, "host: ");
    return false;
}

static void pool_free(void *pool)
{
    http_pool_destroy(&(http_pool_t *){pool});
}

http_client_t *http_client_new(http_context_t *context, const char *host,
                               const plan_http_t *options, GError **error)
{
    http_client_t *self = g_new0(http_client_t, 1);
    self->context = context;
    self->options = options;
    if (choose_engine(self, error) && read_host(self, host, error))
        self->route = route_new(options, context->network, error);
    if (!self->route) {
        http_client_destroy(&self);
        return NULL;
    }
    if (options->pool_size)
        self->pools = g_hash_table_new_full(g_str_hash, g_str_equal, g_free, pool_free);
    if (self->base.origin && self->base.origin->tls)
        tls_warm_up(self->route->tls);
    return self;
}

void http_client_destroy(http_client_t **self)
{
    http_client_t *client = g_steal_pointer(self);
    if (!client)
        return;
    g_clear_pointer(&client->pools, g_hash_table_destroy);
    route_destroy(&client->route);
    url_clear(&client->base);
    g_free(client);
}

static gboolean is_idle(G_GNUC_UNUSED void *origin, void *pool, G_GNUC_UNUSED void *unused)
{
    return http_pool_is_idle(pool);
}

static http_pool_t *find_pool(http_client_t *self, const origin_t *origin)
{
    http_pool_t *pool = g_hash_table_lookup(self->pools, origin->text.data);
    if (pool)
        return pool;
    if (g_hash_table_size(self->pools) % MANY_POOLS == 0)
        g_hash_table_foreach_remove(self->pools, is_idle, NULL);
    pool = http_pool_new(self->context->loop, self->options->pool_size);
    g_hash_table_insert(self->pools, g_strdup(origin->text.data), pool);
    return pool;
}

http_session_t *http_session_new(http_client_t *client, uint32_t user_id)
{
    http_session_t *self = g_new0(http_session_t, 1);
    self->client = client;
    if (client->options->identity_count)
        self->identity = (uint32_t)((user_id - 1) % client->options->identity_count);
    return self;
}

void http_session_clear_cookies(http_session_t *self)
{
    http_jar_destroy(&self->jar);
}

http_jar_t **http_session_jar(http_session_t *self)
{
    return &self->jar;
}

http_cache_t **http_session_cache(http_session_t *self)
{
    return &self->cache;
}

bool http_session_locate(const http_session_t *self, view_t target, url_t *url, GError **error)
{
    return http_locate(&self->client->base, &self->client->context->urls, target, url, error);
}

void http_session_reset(http_session_t *self)
{
    http_cache_destroy(&self->cache);
    http_session_clear_cookies(self);
    http_connections_close(&self->connections);
}

void http_session_destroy(http_session_t **self)
{
    if (*self)
        http_session_reset(*self);
    g_clear_pointer(self, g_free);
}

bool http_session_endpoint(http_session_t *self, origin_t *origin, endpoint_t *endpoint)
{
    route_t *route = self->client->route;
    *endpoint = (endpoint_t){route, origin, self->identity, route->connection_count++};
    if (origin->tls)
        tls_warm_up(route->tls);
    return !route->proxy;
}

static const http_engine_t *engine_for(const http_client_t *client, const http_builder_t *request)
{
    if (request->transport != HTTP_AS_CLASS)
        return request->transport == HTTP_NATIVE_2 ? &h2_engine : &h1_engine;
    return http_builder_negotiates(request) ? client->context->curl : client->engine;
}

void http_session_send(http_session_t *self, http_pool_request_t *request, http_connection_t **own)
{
    http_client_t *client = self->client;
    const http_builder_t *builder = &request->exchange->request;
    request->wanted = (http_connection_t){
        .engine = engine_for(client, builder),
        .endpoint = {client->route, builder->origin, self->identity, 0},
    };
    if (builder->transport == HTTP_NATIVE_1_1)
        http_pool_take_own(request, own);
    else if (client->pools)
        http_pool_take_shared(request, find_pool(client, builder->origin));
    else
        http_pool_take_own(request, &self->connections);
}
