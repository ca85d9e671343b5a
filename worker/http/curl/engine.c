/* The libcurl engine. Each connection has a cache of its own, which keeps users apart and
 * libcurl's searches short; and connections are spread over multi handles, whose tables do not
 * grow. */
#include "worker/http/curl/easy.h"
#include "worker/http/curl/multi.h"

enum { CONNECTIONS_PER_SHARD = 512, MAX_STREAMS = 100 };

typedef struct {
    http_multi_t *multi;
    unsigned connections;
} shard_t;

typedef struct {
    http_engine_t engine;
    loop_t *loop;
    GPtrArray *shards;
} curl_t;

typedef struct {
    http_connection_t connection;
    shard_t *shard;
    http_share_t share;
    GPtrArray *spare_handles;
    bool warm;       /* it had a socket when last seen */
    bool is_limited; /* its room is what the server was found to allow */
} curl_connection_t;

/* An exchange's attempts, each on a handle of its own. */
typedef struct {
    dial_t dial;
    http_exchange_t *exchange;
    http_easy_t *easy; /* NULL between attempts */
} transfer_t;

static curl_connection_t *connection_of(const transfer_t *self)
{
    return (curl_connection_t *)self->exchange->connection;
}

static void start(transfer_t *self, const net_address_t *address)
{
    curl_connection_t *connection = connection_of(self);
    GPtrArray *spares = connection->spare_handles;
    self->easy = spares->len ? g_ptr_array_steal_index_fast(spares, spares->len - 1)
                             : http_easy_new(&connection->connection, &connection->share);
    meter_enter_unstamped(&self->exchange->meter, STAGE_TURN, self->exchange->loop);
    http_easy_load(self->easy, self->exchange, address);
    if (!http_multi_add(connection->share.multi, http_easy_handle(self->easy)))
        http_exchange_fail(self->exchange, FAILURE_GENERATOR, "libcurl could not start a transfer");
}

static void stop(transfer_t *self)
{
    curl_connection_t *connection = connection_of(self);
    http_easy_t *easy = g_steal_pointer(&self->easy);
    if (!easy)
        return;
    http_multi_remove(connection->share.multi, http_easy_handle(easy));
    if (http_easy_is_reusable(easy))
        g_ptr_array_add(connection->spare_handles, easy);
    else
        http_easy_destroy(&easy);
}

static void on_address(dial_t *dial)
{
    start(LOOP_OWNER(dial, transfer_t, dial), dial_address(dial));
}

static void on_unreachable(dial_t *dial, net_failure_t failure)
{
    http_exchange_fail_broken(LOOP_OWNER(dial, transfer_t, dial)->exchange, failure);
}

static void dial(transfer_t *self)
{
    meter_enter_unstamped(&self->exchange->meter, STAGE_DNS, self->exchange->loop);
    dial_start(&self->dial, &self->exchange->connection->endpoint);
}

static void engine_send(http_exchange_t *exchange)
{
    transfer_t *self = exchange->transfer = g_new(transfer_t, 1);
    *self = (transfer_t){.dial = {.connect = on_address, .failed = on_unreachable},
                         .exchange = exchange};
    if (connection_of(self)->warm)
        start(self, NULL);
    else
        dial(self);
}

static void engine_abandon(http_exchange_t *exchange)
{
    transfer_t *self = g_steal_pointer(&exchange->transfer);
    stop(self);
    dial_stop(&self->dial);
    g_free(self);
}

static bool spoke_http2(CURL *easy)
{
    long version = 0;
    curl_easy_getinfo(easy, CURLINFO_HTTP_VERSION, &version);
    return version == CURL_HTTP_VERSION_2_0;
}

/* libcurl wants a further socket when the server allows no more streams, or is closing this one.
 * A pool has no sockets to spare, so the exchange queues for those that are under way. */
static void find_socket(transfer_t *self)
{
    http_connection_t *connection = self->exchange->connection;
    bool is_pooled = connection->endpoint.route->options->pool_size > 0;
    if (is_pooled && connection->load > 1) {
        connection->room = connection->load - 1;
        connection_of(self)->is_limited = true;
        http_exchange_hand_back(self->exchange);
    } else {
        connection_of(self)->warm = connection_of(self)->is_limited = false;
        connection->room = is_pooled ? 1 : connection->room;
        dial(self);
    }
}

static void on_done(CURL *easy, CURLcode result)
{
    http_exchange_t *exchange = http_easy_exchange(easy);
    transfer_t *self = exchange->transfer;
    curl_connection_t *connection = connection_of(self);
    http_outcome_t outcome = http_easy_conclude(self->easy, result);
    int error = outcome == TRANSFER_UNCONNECTED ? http_easy_connect_error(self->easy) : 0;
    if (outcome == TRANSFER_SUCCEEDED) {
        connection->warm = !exchange->request.closes;
        if (connection->warm && !connection->is_limited && spoke_http2(easy))
            connection->connection.room = MAX_STREAMS;
    }
    stop(self);

    if (outcome == TRANSFER_SUCCEEDED)
        http_exchange_succeed(exchange, exchange->meter.entered_at, exchange->meter.entered_at);
    else if (outcome == TRANSFER_NEEDS_CONNECTION)
        find_socket(self);
    else if (outcome == TRANSFER_HAS_CONNECTION)
        start(self, NULL);
    else if (outcome == TRANSFER_UNCONNECTED)
        dial_next(&self->dial, error);
}

static shard_t *find_shard(curl_t *self)
{
    for (unsigned i = self->shards->len; i-- > 0;) {
        shard_t *shard = self->shards->pdata[i];
        if (shard->connections < CONNECTIONS_PER_SHARD)
            return shard;
    }
    shard_t *shard = g_new0(shard_t, 1);
    shard->multi = http_multi_new(self->loop, on_done);
    g_ptr_array_add(self->shards, shard);
    return shard;
}

static void easy_free(void *easy)
{
    http_easy_destroy(&(http_easy_t *){easy});
}

static http_connection_t *engine_open(const http_connection_t *connection)
{
    curl_connection_t *self = g_new0(curl_connection_t, 1);
    self->connection = *connection;
    self->shard = find_shard((curl_t *)connection->engine);
    self->shard->connections++;
    self->spare_handles = g_ptr_array_new_with_free_func(easy_free);
    self->share = (http_share_t){curl_share_init(), self->shard->multi, .last_socket = -1};
    curl_share_setopt(self->share.cache, CURLSHOPT_SHARE, CURL_LOCK_DATA_CONNECT);
    curl_share_setopt(self->share.cache, CURLSHOPT_SHARE, CURL_LOCK_DATA_DNS);
    curl_share_setopt(self->share.cache, CURLSHOPT_SHARE, CURL_LOCK_DATA_SSL_SESSION);
    /* A pool must not count on streams until the server has agreed to HTTP/2. */
    const plan_http_t *options = connection->endpoint.route->options;
    if (options->version == HTTP_VERSION_2 && options->keep_alive && !options->pool_size)
        self->connection.room = MAX_STREAMS;
    return &self->connection;
}

static void engine_close(http_connection_t *connection)
{
    curl_connection_t *self = (curl_connection_t *)connection;
    g_ptr_array_unref(self->spare_handles);
    curl_share_cleanup(self->share.cache);
    self->shard->connections--;
    g_free(self);
}

static void shard_free(void *shard)
{
    http_multi_destroy(&((shard_t *)shard)->multi);
    g_free(shard);
}

void http_curl_destroy(http_engine_t **self)
{
    http_engine_t *engine = g_steal_pointer(self);
    g_ptr_array_unref(((curl_t *)engine)->shards);
    g_free(engine);
    curl_global_cleanup();
}

http_engine_t *http_curl_new(loop_t *loop)
{
    curl_global_init(CURL_GLOBAL_DEFAULT);
    curl_t *self = g_new(curl_t, 1);
    self->engine = (http_engine_t){engine_open, engine_close, engine_send, engine_abandon, NULL};
    self->loop = loop;
    self->shards = g_ptr_array_new_with_free_func(shard_free);
    return &self->engine;
}
