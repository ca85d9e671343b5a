#include "worker/control/orders.h"

#include "common/base/invariant.h"
#include "common/base/log.h"
#include "worker/control/file_cache.h"
#include "worker/run/run.h"

struct orders {
    worker_run_config_t config; /* for the present or next run */
    message_sink_t reports;
    file_cache_t *file_cache;
    message_t *preparing; /* the order whose files are still arriving */
    worker_run_t *run;
    bool leaving, has_quit;
};

static void check_invariants(const orders_t *self)
{
    INVARIANT(!self->run || !self->preparing);
    INVARIANT(!self->has_quit || (!self->run && !self->preparing));
    INVARIANT(!self->leaving || self->run || self->has_quit);
}

static void report(void *context, message_t *message)
{
    orders_t *self = context;
    message->run = self->config.run;
    message->member = self->config.member;
    message_send(self->reports, message);
}

static void end_run(orders_t *self, bool silence)
{
    if (!self->run && !self->preparing)
        return;
    message_destroy(&self->preparing);
    message_t *stopped = message_new(MESSAGE_CLIENT_STOPPED);
    stopped->client_stopped.silence = silence;
    stopped->client_stopped.shared = self->run ? worker_run_end(&self->run) : NULL;
    report(self, stopped);
}

static void quit(void *context)
{
    orders_t *self = context;
    end_run(self, false);
    if (!self->has_quit)
        message_send(self->reports, message_new(MESSAGE_QUIT));
    self->has_quit = true;
}

static void lose_master(orders_t *self)
{
    end_run(self, true);
    if (self->leaving)
        quit(self);
}

orders_t *orders_new(loop_t *loop, const char *worker_id, const master_lease_t *lease,
                     message_sink_t reports)
{
    orders_t *self = g_new0(orders_t, 1);
    self->config = (worker_run_config_t){.loop = loop,
                                         .worker_id = worker_id,
                                         .lease = lease,
                                         .reports = {report, self},
                                         .drained = quit,
                                         .context = self};
    self->reports = reports;
    self->file_cache = file_cache_new();
    return self;
}

void orders_destroy(orders_t **self)
{
    if (!*self)
        return;
    end_run(*self, false);
    file_cache_destroy(&(*self)->file_cache);
    g_clear_pointer(self, g_free);
}

static void report_prepared(orders_t *self, const GError *error)
{
    message_t *prepared = message_new(MESSAGE_PREPARED);
    if (error) {
        log_warning("cannot load the scenario: %s", error->message);
        prepared->prepared.error = g_strdup(error->message);
    }
    message_destroy(&self->preparing);
    report(self, prepared);
}

static void load_when_complete(orders_t *self)
{
    if (!file_cache_is_complete(self->file_cache))
        return;
    g_autoptr(GError) error = NULL;
    const message_prepare_t *order = &self->preparing->prepare;
    bundle_t *bundle = file_cache_bundle(self->file_cache, order->names, order->hashes, &error);
    if (bundle)
        self->run = worker_run_new(&self->config, order, bundle, &error);
    report_prepared(self, error);
}

static void prepare(orders_t *self, message_t *order)
{
    end_run(self, false);
    self->preparing = order;
    self->config.run = order->run;
    self->config.member = order->member;
    message_t *need = message_new(MESSAGE_NEED);
    message_set_texts(&need->need.hashes,
                      file_cache_keep_only(self->file_cache, order->prepare.hashes));
    report(self, need);
    load_when_complete(self);
}

static void receive_file(orders_t *self, const message_file_t *chunk)
{
    g_autoptr(GError) error = NULL;
    if (file_cache_add(self->file_cache, chunk, &error))
        load_when_complete(self);
    else
        report_prepared(self, error);
}

void orders_receive(orders_t *self, message_t *order)
{
    bool for_this_run = order->run == self->config.run && order->member == self->config.member;
    if (order->type == MESSAGE_QUIT)
        quit(self);
    else if (order->type == MESSAGE_RECONNECT)
        lose_master(self);
    else if (order->type == MESSAGE_PREPARE && !self->leaving && !self->has_quit)
        prepare(self, g_steal_pointer(&order));
    else if (order->type == MESSAGE_FILE && for_this_run && self->preparing)
        receive_file(self, &order->file);
    else if (order->type == MESSAGE_FINISH && for_this_run)
        self->leaving ? quit(self) : end_run(self, false);
    else if (for_this_run && self->run)
        worker_run_receive(self->run, order);
    message_destroy(&order);
    check_invariants(self);
}

void orders_check_lease(orders_t *self)
{
    if (self->run && worker_run_has_begun(self->run) &&
        loop_now(self->config.loop) > self->config.lease->until)
        lose_master(self);
    check_invariants(self);
}

void orders_leave(orders_t *self)
{
    if (self->leaving || !self->run) {
        quit(self);
        return;
    }
    log_info("leaving the run once the users have finished; a second signal stops them at once");
    self->leaving = true;
    report(self, message_new(MESSAGE_LEAVING));
    worker_run_drain(self->run);
    check_invariants(self);
}

bool orders_has_quit(const orders_t *self)
{
    return self->has_quit;
}
