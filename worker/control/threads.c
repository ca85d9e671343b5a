#include "worker/control/threads.h"

#include <unistd.h>

#include "common/io/signals.h"
#include "proto/transport/node_id.h"
#include "worker/control/orders.h"

/* A long queue of orders, such as a million seats, takes turns with the users. */
#define ORDERS_SLICE (5 * MILLISECOND)

typedef struct {
    threads_t threads;
    threads_serve_fn *serve;
    const void *context;
    GError *error;

    orders_t *orders;
    loop_watch_t orders_watch, signals_watch;
    int signals;
} process_t;

static void *run_control_thread(void *context)
{
    process_t *self = context;
    self->serve(&self->threads, self->context, &self->error);
    message_send(mailbox_sink(self->threads.orders), message_new(MESSAGE_QUIT));
    return NULL;
}

static void on_orders(loop_watch_t *watch, uint32_t events)
{
    (void)events;
    process_t *self = LOOP_OWNER(watch, process_t, orders_watch);
    usec_t until = clock_now() + ORDERS_SLICE;
    for (message_t *order; clock_now() < until && (order = mailbox_take(self->threads.orders));) {
        if (order->type == MESSAGE_PREPARE || order->type == MESSAGE_FILE)
            self->threads.prepared_at = NEVER;
        orders_receive(self->orders, order);
    }
}

static void on_signal(loop_watch_t *watch, uint32_t events)
{
    (void)events;
    process_t *self = LOOP_OWNER(watch, process_t, signals_watch);
    if (signals_take(self->signals))
        orders_leave(self->orders);
}

static void run_load_thread(process_t *self)
{
    loop_t *loop = self->threads.loop;
    self->orders_watch.ready = on_orders;
    self->signals_watch.ready = on_signal;
    loop_watch(loop, &self->orders_watch, mailbox_descriptor(self->threads.orders), EPOLLIN);
    loop_watch(loop, &self->signals_watch, self->signals, EPOLLIN);
    while (!orders_has_quit(self->orders)) {
        loop_wait(loop, true);
        orders_check_lease(self->orders);
        loop_dispatch(loop);
        if (self->threads.prepared_at == NEVER)
            self->threads.prepared_at = clock_now();
    }
}

bool threads_run(threads_serve_fn *serve, const void *context, GError **error)
{
    process_t self = {.serve = serve, .context = context, .signals = signals_open()};
    threads_t *threads = &self.threads;
    threads->worker_id = node_id_new();
    threads->orders = mailbox_new();
    threads->reports = mailbox_new();
    threads->loop = loop_new();
    self.orders = orders_new(threads->loop, threads->worker_id, &threads->lease,
                             mailbox_sink(threads->reports));

    GThread *thread = g_thread_new("control", run_control_thread, &self);
    run_load_thread(&self);
    g_thread_join(thread);

    orders_destroy(&self.orders);
    loop_destroy(&threads->loop);
    mailbox_destroy(&threads->reports);
    mailbox_destroy(&threads->orders);
    g_free(threads->worker_id);
    close(self.signals);
    if (self.error)
        g_propagate_error(error, self.error);
    return !self.error;
}
