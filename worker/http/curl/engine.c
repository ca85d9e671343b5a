/* The libcurl engine. Each line has a connection cache of its own, which keeps users apart and
 * libcurl's searches short; and lines are spread over multi handles, whose tables do not grow. */
#include "worker/http/curl/easy.h"
#include "worker/http/curl/multi.h"

enum { LINES_PER_SHARD = 512, MAX_STREAMS = 100 };

typedef struct {
    http_multi_t *multi;
    unsigned lines;
} shard_t;

typedef struct {
    http_engine_t engine;
    loop_t *loop;
    GPtrArray *shards;
} curl_t;

typedef struct {
    http_connection_t line;
    shard_t *shard;
    http_share_t share;
    GPtrArray *spare_transfers;
    bool warm; /* it had a connection when last seen */
} curl_connection_t;

static void start(http_exchange_t *exchange, bool warm)
{
    curl_connection_t *self = (curl_connection_t *)exchange->line;
    GPtrArray *spares = self->spare_transfers;
    http_easy_t *transfer = spares->len ? g_ptr_array_steal_index_fast(spares, spares->len - 1)
                                        : http_easy_new(&self->line, &self->share);
    exchange->transfer = transfer;
    http_easy_load(transfer, exchange, warm);
    if (!http_multi_add(self->share.multi, http_easy_handle(transfer)))
        http_exchange_fail(exchange, FAILURE_GENERATOR, "libcurl could not start a transfer");
}

static void engine_connect(http_exchange_t *exchange)
{
    start(exchange, false);
}

static void engine_send(http_exchange_t *exchange)
{
    if (((curl_connection_t *)exchange->line)->warm)
        start(exchange, true);
    else
        http_exchange_dial(exchange);
}

static void engine_abandon(http_exchange_t *exchange)
{
    curl_connection_t *self = (curl_connection_t *)exchange->line;
    http_easy_t *transfer = g_steal_pointer(&exchange->transfer);
    if (!transfer)
        return;
    http_multi_remove(self->share.multi, http_easy_handle(transfer));
    if (http_easy_is_reusable(transfer))
        g_ptr_array_add(self->spare_transfers, transfer);
    else
        http_easy_destroy(&transfer);
}

static bool spoke_http2(CURL *easy)
{
    long version = 0;
    curl_easy_getinfo(easy, CURLINFO_HTTP_VERSION, &version);
    return version == CURL_HTTP_VERSION_2_0;
}

static void on_done(CURL *easy, CURLcode result)
{
    http_exchange_t *exchange = http_easy_exchange(easy);
    curl_connection_t *self = (curl_connection_t *)exchange->line;
    http_outcome_t outcome = http_easy_conclude(exchange->transfer, result);
    int error = outcome == TRANSFER_UNCONNECTED ? http_easy_connect_error(exchange->transfer) : 0;
    self->warm = outcome == TRANSFER_SUCCEEDED && !exchange->request.closes;
    if (self->warm && spoke_http2(easy))
        self->line.room = MAX_STREAMS;
    engine_abandon(exchange);
    if (outcome == TRANSFER_SUCCEEDED)
        http_exchange_succeed(exchange);
    else if (outcome == TRANSFER_NEEDS_CONNECTION)
        http_exchange_dial(exchange);
    else if (outcome == TRANSFER_HAS_CONNECTION)
        start(exchange, true);
    else if (outcome == TRANSFER_UNCONNECTED)
        http_exchange_redial(exchange, error);
}

static shard_t *find_shard(curl_t *self)
{
    for (unsigned i = self->shards->len; i-- > 0;) {
        shard_t *shard = self->shards->pdata[i];
        if (shard->lines < LINES_PER_SHARD)
            return shard;
    }
    shard_t *shard = g_new0(shard_t, 1);
    shard->multi = http_multi_new(self->loop, on_done);
    g_ptr_array_add(self->shards, shard);
    return shard;
}

static void transfer_free(void *transfer)
{
    http_easy_destroy(&(http_easy_t *){transfer});
}

static http_connection_t *engine_open(const http_connection_t *line)
{
    curl_connection_t *self = g_new0(curl_connection_t, 1);
    self->line = *line;
    self->shard = find_shard((curl_t *)line->engine);
    self->shard->lines++;
    self->spare_transfers = g_ptr_array_new_with_free_func(transfer_free);
    self->share = (http_share_t){curl_share_init(), self->shard->multi, .last_socket = -1};
    curl_share_setopt(self->share.cache, CURLSHOPT_SHARE, CURL_LOCK_DATA_CONNECT);
    curl_share_setopt(self->share.cache, CURLSHOPT_SHARE, CURL_LOCK_DATA_DNS);
    curl_share_setopt(self->share.cache, CURLSHOPT_SHARE, CURL_LOCK_DATA_SSL_SESSION);
    /* A pool must not count on streams until the server has agreed to HTTP/2. */
    const plan_http_t *options = line->route->options;
    if (options->version == HTTP_VERSION_2 && options->keep_alive && !options->pool_size)
        self->line.room = MAX_STREAMS;
    return &self->line;
}

static void engine_close(http_connection_t *line)
{
    curl_connection_t *self = (curl_connection_t *)line;
    g_ptr_array_unref(self->spare_transfers);
    curl_share_cleanup(self->share.cache);
    self->shard->lines--;
    g_free(self);
}

static void shard_free(void *shard)
{
    http_multi_destroy(&((shard_t *)shard)->multi);
    g_free(shard);
}

static void engine_destroy(http_engine_t *engine)
{
    g_ptr_array_unref(((curl_t *)engine)->shards);
    g_free(engine);
    curl_global_cleanup();
}

http_engine_t *http_curl_new(loop_t *loop)
{
    curl_global_init(CURL_GLOBAL_DEFAULT);
    curl_t *self = g_new(curl_t, 1);
    self->engine = (http_engine_t){engine_open,    engine_close,   engine_send,
                                   engine_connect, engine_abandon, engine_destroy};
    self->loop = loop;
    self->shards = g_ptr_array_new_with_free_func(shard_free);
    return &self->engine;
}
