#include "worker/control/orders.h"

#include "common/base/log.h"
#include "worker/control/file_cache.h"
#include "worker/run/run.h"

struct runner {
    shift_config_t config; /* for the present or next shift */
    message_sink_t reports;
    store_t *store;
    message_t *preparing; /* the order whose files are still arriving */
    shift_t *shift;
    bool leaving, has_quit;
};

static void report(void *context, message_t *message)
{
    runner_t *self = context;
    message->run = self->config.run;
    message->member = self->config.member;
    message_send(self->reports, message);
}

static void end_shift(runner_t *self, bool silence)
{
    if (!self->shift && !self->preparing)
        return;
    message_destroy(&self->preparing);
    message_t *stopped = message_new(MESSAGE_CLIENT_STOPPED);
    stopped->client_stopped.silence = silence;
    stopped->client_stopped.shared = self->shift ? shift_end(&self->shift) : NULL;
    report(self, stopped);
}

static void quit(void *context)
{
    runner_t *self = context;
    end_shift(self, false);
    if (!self->has_quit)
        message_send(self->reports, message_new(MESSAGE_QUIT));
    self->has_quit = true;
}

static void lose_contact(runner_t *self)
{
    end_shift(self, true);
    if (self->leaving)
        quit(self);
}

runner_t *runner_new(loop_t *loop, const char *worker_id, const contact_t *contact,
                     message_sink_t reports)
{
    runner_t *self = g_new0(runner_t, 1);
    self->config = (shift_config_t){.loop = loop,
                                    .worker_id = worker_id,
                                    .contact = contact,
                                    .reports = {report, self},
                                    .drained = quit,
                                    .context = self};
    self->reports = reports;
    self->store = store_new();
    return self;
}

void runner_destroy(runner_t **self)
{
    if (!*self)
        return;
    end_shift(*self, false);
    store_destroy(&(*self)->store);
    g_clear_pointer(self, g_free);
}

static void report_prepared(runner_t *self, const GError *error)
{
    message_t *prepared = message_new(MESSAGE_PREPARED);
    if (error) {
        log_warning("cannot load the scenario: %s", error->message);
        prepared->prepared.error = g_strdup(error->message);
    }
    message_destroy(&self->preparing);
    report(self, prepared);
}

static void load_when_complete(runner_t *self)
{
    if (!store_is_complete(self->store))
        return;
    g_autoptr(GError) error = NULL;
    const message_prepare_t *order = &self->preparing->prepare;
    bundle_t *bundle = store_bundle(self->store, order->names, order->hashes, &error);
    if (bundle)
        self->shift = shift_new(&self->config, order, bundle, &error);
    report_prepared(self, error);
}

static void prepare(runner_t *self, message_t *order)
{
    end_shift(self, false);
    self->preparing = order;
    self->config.run = order->run;
    self->config.member = order->member;
    message_t *need = message_new(MESSAGE_NEED);
    message_set_texts(&need->need.hashes, store_keep_only(self->store, order->prepare.hashes));
    report(self, need);
    load_when_complete(self);
}

static void receive_file(runner_t *self, const message_file_t *chunk)
{
    g_autoptr(GError) error = NULL;
    if (store_add(self->store, chunk, &error))
        load_when_complete(self);
    else
        report_prepared(self, error);
}

void runner_obey(runner_t *self, message_t *order)
{
    bool for_this_run = order->run == self->config.run && order->member == self->config.member;
    if (order->type == MESSAGE_QUIT)
        quit(self);
    else if (order->type == MESSAGE_RECONNECT)
        lose_contact(self);
    else if (order->type == MESSAGE_PREPARE && !self->leaving && !self->has_quit)
        prepare(self, g_steal_pointer(&order));
    else if (order->type == MESSAGE_FILE && for_this_run && self->preparing)
        receive_file(self, &order->file);
    else if (order->type == MESSAGE_FINISH && for_this_run)
        self->leaving ? quit(self) : end_shift(self, false);
    else if (for_this_run && self->shift)
        shift_obey(self->shift, order);
    message_destroy(&order);
}

void runner_check_lease(runner_t *self)
{
    if (self->shift && shift_has_begun(self->shift) &&
        loop_now(self->config.loop) > self->config.contact->lease)
        lose_contact(self);
}

void runner_leave(runner_t *self)
{
    if (self->leaving || !self->shift) {
        quit(self);
        return;
    }
    log_info("leaving the run once the users have finished; a second signal stops them at once");
    self->leaving = true;
    report(self, message_new(MESSAGE_LEAVING));
    shift_drain(self->shift);
}

bool runner_has_quit(const runner_t *self)
{
    return self->has_quit;
}
