#include "worker/control/threads.h"

#include <fcntl.h>
#include <unistd.h>

#include "common/base/signals.h"
#include "proto/transport/dialer.h"
#include "worker/control/orders.h"

/* A long queue of orders, such as a million seats, takes turns with the users. */
#define ORDERS_SLICE (5 * MILLISECOND)

enum { RESERVED_DESCRIPTORS = 65536 };

typedef struct {
    link_t link;
    link_serve_fn *serve;
    const void *context;
    GError *error;

    runner_t *runner;
    loop_watch_t orders_watch, signals_watch;
    int signals;
} process_t;

static void *run_link_thread(void *context)
{
    process_t *self = context;
    self->serve(&self->link, self->context, &self->error);
    message_send(mailbox_sink(self->link.orders), message_new(MESSAGE_QUIT));
    return NULL;
}

static void on_orders(loop_watch_t *watch, uint32_t events)
{
    (void)events;
    process_t *self = LOOP_OWNER(watch, process_t, orders_watch);
    usec_t until = clock_now() + ORDERS_SLICE;
    for (message_t *order; clock_now() < until && (order = mailbox_take(self->link.orders));) {
        if (order->type == MESSAGE_PREPARE || order->type == MESSAGE_FILE)
            self->link.prepared_at = NEVER;
        runner_obey(self->runner, order);
    }
}

static void on_signal(loop_watch_t *watch, uint32_t events)
{
    (void)events;
    process_t *self = LOOP_OWNER(watch, process_t, signals_watch);
    if (signals_take(self->signals))
        runner_leave(self->runner);
}

static void run_load_thread(process_t *self)
{
    loop_t *loop = self->link.loop;
    self->orders_watch.ready = on_orders;
    self->signals_watch.ready = on_signal;
    loop_watch(loop, &self->orders_watch, mailbox_descriptor(self->link.orders), EPOLLIN);
    loop_watch(loop, &self->signals_watch, self->signals, EPOLLIN);
    while (!runner_has_quit(self->runner)) {
        loop_wait(loop, true);
        runner_check_lease(self->runner);
        loop_dispatch(loop);
        if (self->link.prepared_at == NEVER)
            self->link.prepared_at = clock_now();
    }
}

/* Once a process has threads, the kernel stalls it for tens of milliseconds each time its table of
 * descriptors doubles. Taking one high descriptor first makes the table large from the start. */
static void reserve_descriptor_table(int any_descriptor)
{
    int high = fcntl(any_descriptor, F_DUPFD_CLOEXEC,
                     (int)MIN(sysconf(_SC_OPEN_MAX), RESERVED_DESCRIPTORS) - 1);
    if (high >= 0)
        close(high);
}

bool link_run(link_serve_fn *serve, const void *context, GError **error)
{
    process_t self = {.serve = serve, .context = context, .signals = signals_open()};
    reserve_descriptor_table(self.signals);
    link_t *link = &self.link;
    link->worker_id = dialer_node_id();
    link->orders = mailbox_new();
    link->reports = mailbox_new();
    link->loop = loop_new();
    self.runner =
        runner_new(link->loop, link->worker_id, &link->contact, mailbox_sink(link->reports));

    GThread *thread = g_thread_new("link", run_link_thread, &self);
    run_load_thread(&self);
    g_thread_join(thread);

    runner_destroy(&self.runner);
    loop_destroy(&link->loop);
    mailbox_destroy(&link->reports);
    mailbox_destroy(&link->orders);
    g_free(link->worker_id);
    close(self.signals);
    if (self.error)
        g_propagate_error(error, self.error);
    return !self.error;
}
