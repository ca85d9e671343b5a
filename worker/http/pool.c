#include "worker/http/pool.h"

enum { MAX_IDLE_LINES = 64 }; /* of one user, over all origins */

struct http_pool {
    loop_t *loop;
    loop_timer_t timer;
    bool serving_soon;
    uint32_t size, count, claims;
    http_connection_t *lines; /* those with room, the last used first */
    GQueue queue;
};

static http_connection_t *open_line(const http_connection_t *wanted)
{
    http_connection_t line = *wanted;
    line.origin = origin_ref(line.origin);
    line.number = line.route->line_count++;
    line.room = 1;
    return line.engine->open(&line);
}

static http_connection_t *unlist(http_connection_t **place)
{
    http_connection_t *line = *place;
    *place = line->next;
    line->listed = false;
    return line;
}

static void list_if_room(http_connection_t **lines, http_connection_t *line)
{
    if (line->listed || line->load >= line->room)
        return;
    line->next = *lines;
    line->listed = true;
    *lines = line;
}

static void close_line(http_connection_t **place)
{
    http_connection_t *line = unlist(place);
    origin_t *origin = line->origin;
    line->engine->close(line);
    origin_unref(&origin);
}

void http_connections_close(http_connection_t **lines)
{
    while (*lines)
        close_line(lines);
}

/* The place of the least loaded line that suits, or NULL. */
static http_connection_t **find_line(http_connection_t **lines, const http_connection_t *wanted)
{
    http_connection_t **best = NULL;
    for (http_connection_t **place = lines; *place; place = &(*place)->next) {
        const http_connection_t *line = *place;
        if (line->engine != wanted->engine || line->load >= line->room ||
            !origin_equal(line->origin, wanted->origin))
            continue;
        if (line->load == 0)
            return place;
        if (!best || line->load <= (*best)->load)
            best = place;
    }
    return best;
}

/* Closes the line that has been idle longest, if more than `keep` are idle. */
static bool close_idle_line(http_connection_t **lines, size_t keep)
{
    http_connection_t **oldest = NULL;
    size_t idle = 0;
    for (http_connection_t **place = lines; *place; place = &(*place)->next) {
        if ((*place)->load == 0) {
            oldest = place;
            idle++;
        }
    }
    if (idle <= keep)
        return false;
    close_line(oldest);
    return true;
}

static void send_on(http_pool_request_t *claim, http_connection_t *line)
{
    line->load++;
    list_if_room(claim->home, line);
    claim->exchange->line = line;
    line->engine->send(claim->exchange);
}

void http_pool_take_own(http_pool_request_t *self, http_connection_t **lines)
{
    self->pool = NULL;
    self->home = lines;
    http_connection_t **place = find_line(lines, &self->wanted);
    if (!place)
        close_idle_line(lines, MAX_IDLE_LINES);
    send_on(self, place ? unlist(place) : open_line(&self->wanted));
}

static http_connection_t *take_line(http_pool_t *self, const http_connection_t *wanted)
{
    http_connection_t **place = find_line(&self->lines, wanted);
    if (place && ((*place)->load == 0 || self->count == self->size))
        return unlist(place);
    if (self->count < self->size)
        self->count++;
    else if (!close_idle_line(&self->lines, 0))
        return NULL;
    return open_line(wanted);
}

static void leave_queue(http_pool_request_t *claim)
{
    g_queue_unlink(&claim->pool->queue, &claim->link);
    claim->link.data = NULL;
}

static void serve_queue(loop_timer_t *timer)
{
    http_pool_t *self = LOOP_OWNER(timer, http_pool_t, timer);
    self->serving_soon = false;
    while (self->queue.head) {
        http_pool_request_t *claim = self->queue.head->data;
        http_connection_t *line = take_line(self, &claim->wanted);
        if (!line)
            return;
        leave_queue(claim);
        http_exchange_enter(claim->exchange, STAGE_WAIT);
        send_on(claim, line);
    }
}

void http_pool_take_shared(http_pool_request_t *self, http_pool_t *pool)
{
    self->pool = pool;
    self->home = &pool->lines;
    pool->claims++;
    http_connection_t *line = pool->queue.head ? NULL : take_line(pool, &self->wanted);
    if (line) {
        send_on(self, line);
        return;
    }
    self->exchange->meter.stage = STAGE_QUEUE;
    self->link.data = self;
    g_queue_push_tail_link(&pool->queue, &self->link);
}

void http_pool_release(http_pool_request_t *self)
{
    http_exchange_stop(self->exchange);
    http_connection_t *line = g_steal_pointer(&self->exchange->line);
    if (line) {
        line->load--;
        list_if_room(self->home, line);
    } else if (self->link.data) {
        leave_queue(self);
    }
    http_pool_t *pool = g_steal_pointer(&self->pool);
    if (!pool)
        return;
    pool->claims--;
    /* Not at once: when all calls are cancelled in a row, none may be sent on its way out. */
    if (pool->queue.head && !pool->serving_soon) {
        pool->serving_soon = true;
        loop_timer_start(pool->loop, &pool->timer, loop_now(pool->loop));
    }
}

http_pool_t *http_pool_new(loop_t *loop, uint32_t size)
{
    http_pool_t *self = g_new0(http_pool_t, 1);
    self->loop = loop;
    self->timer.fire = serve_queue;
    self->size = size;
    return self;
}

void http_pool_destroy(http_pool_t **self)
{
    if (!*self)
        return;
    loop_timer_stop((*self)->loop, &(*self)->timer);
    http_connections_close(&(*self)->lines);
    g_clear_pointer(self, g_free);
}

bool http_pool_is_idle(const http_pool_t *self)
{
    return self->claims == 0;
}
