#include "worker/http/session.h"

#include <signal.h>

#define DNS_LIFETIME (30 * SECOND)

enum { MANY_POOLS = 256 };

http_context_t *http_context_new(loop_t *loop, engine_t engine)
{
    (void)signal(SIGPIPE, SIG_IGN); /* OpenSSL writes to sockets with a plain write */
    http_context_t *self = g_new0(http_context_t, 1);
    self->loop = loop;
    self->choice = engine;
    self->native = http_native_new(loop);
    self->curl = http_curl_new(loop);
    self->resolver = resolver_new(loop, net_system_name_service, DNS_LIFETIME);
    self->stores = tls_stores_new();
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
    g_hash_table_destroy(context->stores);
    resolver_destroy(&context->resolver);
    context->curl->destroy(context->curl);
    context->native->destroy(context->native);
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
    bool is_http2 = self->options->version == HTTP_VERSION_2;
    bool needs_curl = is_http2 || self->options->proxy;
    if (needs_curl && context->choice == ENGINE_NATIVE)
        return error_set(error, "the native engine cannot use %s: leave out --engine native",
                         is_http2 ? "HTTP/2" : "a proxy");
    self->engine = needs_curl || context->choice == ENGINE_CURL ? context->curl : context->native;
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
        self->route = route_new(options, context->resolver, context->stores, error);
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

void http_session_reset(http_session_t *self)
{
    http_session_clear_cookies(self);
    http_connections_close(&self->lines);
}

void http_session_destroy(http_session_t **self)
{
    if (*self)
        http_session_reset(*self);
    g_clear_pointer(self, g_free);
}

void http_session_claim(http_session_t *self, http_pool_request_t *claim, origin_t *origin)
{
    http_client_t *client = self->client;
    bool negotiates = claim->exchange->request.auth.scheme != HTTP_AUTH_NONE;
    claim->wanted =
        (http_connection_t){.engine = negotiates ? client->context->curl : client->engine,
                            .route = client->route,
                            .origin = origin,
                            .identity = self->identity};
    if (client->pools)
        http_pool_take_shared(claim, find_pool(client, origin));
    else
        http_pool_take_own(claim, &self->lines);
}
