#include "worker/http/pool.h"

enum { MAX_IDLE_CONNECTIONS = 64 }; /* of one user, over all origins */

struct http_pool {
    loop_t *loop;
    loop_task_t task;
    uint32_t size, count, requests;
    http_connection_t *connections; /* those with room, the last used first */
    GQueue queue;
};

static http_connection_t *open_connection(const http_connection_t *wanted)
{
    http_connection_t connection = *wanted;
    connection.endpoint.origin = origin_ref(connection.endpoint.origin);
    connection.endpoint.number = connection.endpoint.route->connection_count++;
    connection.room = 1;
    return connection.engine->open(&connection);
}

static http_connection_t *unlist(http_connection_t **place)
{
    http_connection_t *connection = *place;
    *place = connection->next;
    connection->listed = false;
    return connection;
}

static void list_if_room(http_connection_t **connections, http_connection_t *connection)
{
    if (connection->listed || connection->load >= connection->room)
        return;
    connection->next = *connections;
    connection->listed = true;
    *connections = connection;
}

static void close_connection(http_connection_t **place)
{
    http_connection_t *connection = unlist(place);
    origin_t *origin = connection->endpoint.origin;
    connection->engine->close(connection);
    origin_unref(&origin);
}

void http_connections_close(http_connection_t **connections)
{
    while (*connections)
        close_connection(connections);
}

/* The place of the least loaded connection that suits, or NULL. */
static http_connection_t **find_connection(http_connection_t **connections,
                                           const http_connection_t *wanted)
{
    http_connection_t **best = NULL;
    for (http_connection_t **place = connections; *place; place = &(*place)->next) {
        const http_connection_t *connection = *place;
        if (connection->engine != wanted->engine || connection->load >= connection->room ||
            !origin_equal(connection->endpoint.origin, wanted->endpoint.origin))
            continue;
        if (connection->load == 0)
            return place;
        if (!best || connection->load <= (*best)->load)
            best = place;
    }
    return best;
}

/* Closes the connection that has been idle longest, if more than `keep` are idle. */
static bool close_idle_connection(http_connection_t **connections, size_t keep)
{
    http_connection_t **oldest = NULL;
    size_t idle = 0;
    for (http_connection_t **place = connections; *place; place = &(*place)->next) {
        if ((*place)->load == 0) {
            oldest = place;
            idle++;
        }
    }
    if (idle <= keep)
        return false;
    close_connection(oldest);
    return true;
}

static void send_on(http_pool_request_t *request, http_connection_t *connection)
{
    connection->load++;
    list_if_room(request->home, connection);
    request->exchange->connection = connection;
    connection->engine->send(request->exchange);
}

void http_pool_take_own(http_pool_request_t *self, http_connection_t **connections)
{
    self->pool = NULL;
    self->home = connections;
    http_connection_t **place = find_connection(connections, &self->wanted);
    if (!place)
        close_idle_connection(connections, MAX_IDLE_CONNECTIONS);
    send_on(self, place ? unlist(place) : open_connection(&self->wanted));
}

static http_connection_t *take_connection(http_pool_t *self, const http_connection_t *wanted)
{
    http_connection_t **place = find_connection(&self->connections, wanted);
    if (place && ((*place)->load == 0 || self->count == self->size))
        return unlist(place);
    if (self->count < self->size)
        self->count++;
    else if (!close_idle_connection(&self->connections, 0))
        return NULL;
    return open_connection(wanted);
}

static void leave_queue(http_pool_request_t *request)
{
    g_queue_unlink(&request->pool->queue, &request->link);
    request->link.data = NULL;
}

static void serve_queue(loop_task_t *task)
{
    http_pool_t *self = LOOP_OWNER(task, http_pool_t, task);
    while (self->queue.head) {
        http_pool_request_t *request = self->queue.head->data;
        http_connection_t *connection = take_connection(self, &request->wanted);
        if (!connection)
            return;
        leave_queue(request);
        meter_enter(&request->exchange->meter, STAGE_TURN, loop_now(self->loop));
        send_on(request, connection);
    }
}

void http_pool_take_shared(http_pool_request_t *self, http_pool_t *pool)
{
    self->pool = pool;
    self->home = &pool->connections;
    pool->requests++;
    http_connection_t *connection = pool->queue.head ? NULL : take_connection(pool, &self->wanted);
    if (connection) {
        send_on(self, connection);
        return;
    }
    meter_enter(&self->exchange->meter, STAGE_QUEUE, loop_now(pool->loop));
    self->link.data = self;
    g_queue_push_tail_link(&pool->queue, &self->link);
}

void http_pool_release(http_pool_request_t *self)
{
    if (self->exchange->connection)
        self->exchange->connection->engine->abandon(self->exchange);
    http_connection_t *connection = g_steal_pointer(&self->exchange->connection);
    if (connection) {
        connection->load--;
        list_if_room(self->home, connection);
    } else if (self->link.data) {
        leave_queue(self);
    }
    http_pool_t *pool = g_steal_pointer(&self->pool);
    if (!pool)
        return;
    pool->requests--;
    /* Not at once: when all calls are cancelled in a row, none may be sent on its way out. */
    if (pool->queue.head && !pool->task.next)
        loop_defer(pool->loop, &pool->task);
}

http_pool_t *http_pool_new(loop_t *loop, uint32_t size)
{
    http_pool_t *self = g_new0(http_pool_t, 1);
    self->loop = loop;
    self->task.run = serve_queue;
    self->size = size;
    return self;
}

void http_pool_destroy(http_pool_t **self)
{
    if (!*self)
        return;
    loop_task_cancel(&(*self)->task);
    http_connections_close(&(*self)->connections);
    g_clear_pointer(self, g_free);
}

bool http_pool_is_idle(const http_pool_t *self)
{
    return self->requests == 0;
}
