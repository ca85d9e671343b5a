/* The control thread: registers with Locust, keeps in touch, and starts and ends its tests. */
#include "worker/locust/worker.h"

#include "common/base/log.h"
#include "worker/control/health.h"
#include "worker/control/threads.h"
#include "worker/locust/run.h"
#include "worker/locust/scenario.h"

#define HEARTBEAT_EVERY SECOND
#define REDIAL_AFTER (5 * SECOND)
/* After `quit`, Locust listens for half a second. Iterations get the first part of that, and
 * on_stop the second; the rest is for the last report to arrive. */
#define QUIT_GRACE (150 * MILLISECOND)
#define QUIT_CUT_OFF (250 * MILLISECOND)

/* In place of a version, it makes any Locust 2.x skip its check. */
enum { ANY_VERSION = -1 };

typedef struct {
    const locust_config_t *config;
    bundle_t *bundle;
    const char *master;
} locust_job_t;

typedef struct {
    locust_job_t job;
    threads_t *threads;
    locust_peer_t *peer;
    health_reader_t health_reader;
    enum {
        DIALLING,  /* no connection, or no ack yet */
        JOINED,    /* ready, or running if there is a run */
        STOPPING,  /* to be ready again once the run is over */
        ABANDONED, /* to dial again once the run is over */
        QUITTING,
        DONE,
    } state;
    bool was_known, mentioned_waiting;
    int64_t index;
    locust_run_t *run;
    double last_spawn;
    usec_t next_heartbeat, redial_at, cut_off_at;
    usec_t silent_at; /* NEVER until the master has shown that it answers heartbeats */
} worker_t;

static void pass_order(void *context, message_t *order)
{
    const worker_t *self = context;
    order->member = self->index;
    message_send(mailbox_sink(self->threads->orders), order);
}

/* Locust would give a worker that it still knows a double share, unless it first signs off. */
static void register_as_ready(worker_t *self)
{
    if (self->was_known)
        locust_peer_say(self->peer, "client_stopped");
    msgpack_pack_int(locust_peer_begin(self->peer, "client_ready"), ANY_VERSION);
    locust_peer_send(self->peer);
    self->was_known = true;
}

static void dial_again(worker_t *self)
{
    locust_peer_reconnect(self->peer);
    self->state = DIALLING;
    self->redial_at = clock_now() + REDIAL_AFTER;
}

static void lose_master(worker_t *self)
{
    if (self->state != JOINED && self->state != STOPPING)
        return;
    log_warning("lost the Locust master at %s; sending no load until it is back", self->job.master);
    self->state = ABANDONED;
    if (self->run)
        locust_run_finish(self->run);
}

static void on_ack(worker_t *self, int64_t index)
{
    if (self->state != DIALLING)
        return;
    self->state = JOINED;
    self->index = index;
    self->last_spawn = 0;
    self->silent_at = NEVER;
    if (!self->job.config->quiet)
        log_info("joined the Locust master at %s", self->job.master);
}

static void on_spawn(worker_t *self, const locust_spawn_t *spawn)
{
    if (self->state != JOINED || spawn->timestamp < self->last_spawn)
        return;
    self->last_spawn = spawn->timestamp;
    locust_run_config_t config = {.bundle = self->job.bundle,
                                  .settings = self->job.config->settings,
                                  .index = self->index,
                                  .peer = self->peer,
                                  .orders = {pass_order, self}};
    if (!self->run)
        self->run = locust_run_new(&config, spawn);
    locust_run_spawn(self->run, spawn);
}

static void on_stop(worker_t *self)
{
    if (self->state != JOINED)
        return;
    self->state = STOPPING;
    if (self->run)
        locust_run_stop(self->run, NEVER);
}

static void on_quit(worker_t *self)
{
    if (self->state >= QUITTING)
        return;
    self->state = QUITTING;
    self->cut_off_at = clock_now() + QUIT_CUT_OFF;
    if (self->run)
        locust_run_stop(self->run, QUIT_GRACE);
}

static void on_order(worker_t *self, const locust_order_t *order)
{
    if (order->type == LOCUST_ACK)
        on_ack(self, order->index);
    else if (order->type == LOCUST_HEARTBEAT)
        self->silent_at = clock_now() + LOCUST_SILENCE_LIMIT;
    else if (order->type == LOCUST_SPAWN)
        on_spawn(self, &order->spawn);
    else if (order->type == LOCUST_STOP)
        on_stop(self);
    else if (order->type == LOCUST_QUIT)
        on_quit(self);
}

static void listen_to_master(worker_t *self)
{
    for (locust_order_t order; locust_peer_take_order(self->peer, &order);) {
        on_order(self, &order);
        locust_order_clear(&order);
    }
    locust_change_t change = locust_peer_take_change(self->peer);
    if (change == LOCUST_CONNECTED && self->state == DIALLING) {
        register_as_ready(self);
        self->redial_at = clock_now() + LOCUST_SILENCE_LIMIT;
    }
    if (change == LOCUST_DISCONNECTED || clock_now() >= self->silent_at)
        lose_master(self);
}

static void listen_to_load_thread(worker_t *self)
{
    for (message_t *report; (report = mailbox_take(self->threads->reports));) {
        if (report->type == MESSAGE_QUIT)
            self->state = DONE;
        else if (self->run)
            locust_run_receive(self->run, report);
        message_destroy(&report);
    }
}

static void move_on_once_load_ends(worker_t *self)
{
    if (self->state <= JOINED || (self->run && !locust_run_is_over(self->run)))
        return;
    locust_run_destroy(&self->run);
    if (self->state == STOPPING) {
        register_as_ready(self);
        self->state = JOINED;
    } else if (self->state == ABANDONED) {
        dial_again(self);
    } else {
        self->state = DONE;
    }
}

static void send_heartbeat(worker_t *self, const health_t *health)
{
    msgpack_packer *out = locust_peer_begin(self->peer, "heartbeat");
    msgpack_pack_map(out, 3);
    locust_pack_text(pack_text(out, "state"), view_of(self->run ? "running" : "ready"));
    msgpack_pack_int64(pack_text(out, "current_cpu_usage"), (int64_t)health->cpu_percent);
    msgpack_pack_int64(pack_text(out, "current_memory_usage"), health->memory_bytes);
    locust_peer_send(self->peer);
}

static void keep_dialling(worker_t *self)
{
    if (!self->mentioned_waiting)
        log_info("no Locust master answers at %s yet; waiting for it", self->job.master);
    self->mentioned_waiting = true;
    dial_again(self);
}

/* Returns when there is next something to do. */
static usec_t keep_time(worker_t *self, usec_t now)
{
    if (now >= self->cut_off_at && self->run) {
        locust_run_finish(self->run);
        self->cut_off_at = NEVER;
    }
    if (self->state == DIALLING && now >= self->redial_at)
        keep_dialling(self);
    if (now >= self->next_heartbeat) {
        const health_t *health = health_read(&self->health_reader, self->threads);
        if (self->state != DIALLING)
            send_heartbeat(self, health);
        self->next_heartbeat = now + HEARTBEAT_EVERY;
    }
    return MIN(self->next_heartbeat, self->cut_off_at);
}

static bool serve_master(threads_t *threads, const void *context, GError **error)
{
    worker_t self = {.job = *(const locust_job_t *)context,
                     .threads = threads,
                     .redial_at = clock_now() + REDIAL_AFTER,
                     .cut_off_at = NEVER,
                     .silent_at = NEVER};
    self.peer = locust_peer_new(&self.job.config->master, error);
    if (!self.peer)
        return false;
    /* Locust's protocol grants no lease: this thread ends the load when the master is lost. */
    threads->lease.until = NEVER;
    while (self.state != DONE) {
        usec_t until = keep_time(&self, clock_now());
        locust_peer_wait(self.peer, mailbox_descriptor(threads->reports), until);
        listen_to_master(&self);
        listen_to_load_thread(&self);
        move_on_once_load_ends(&self);
    }
    if (self.was_known)
        locust_peer_say(self.peer, "quit");
    locust_run_destroy(&self.run);
    locust_peer_destroy(&self.peer);
    return true;
}

/* The scenario's files, once it has been loaded and found fit. */
static bundle_t *open_scenario(const locust_config_t *config, bool *has_unused_parts,
                               GError **error)
{
    bundle_t *bundle = bundle_open(config->scenario, error);
    if (!bundle)
        return NULL;
    locust_scenario_t loaded;
    bool fit = locust_scenario_load(&loaded, bundle, config->settings, &(locust_spawn_t){0}, error);
    *has_unused_parts = fit && locust_scenario_has_unused_parts(&loaded);
    locust_scenario_clear(&loaded);
    if (!fit)
        bundle_destroy(&bundle);
    return bundle;
}

bool locust_check(const locust_config_t *config, GError **error)
{
    bool has_unused_parts = false;
    bundle_t *bundle = open_scenario(config, &has_unused_parts, error);
    bool fit = bundle != NULL;
    bundle_destroy(&bundle);
    return fit;
}

bool locust_serve(const locust_config_t *config, GError **error)
{
    bool has_unused_parts = false;
    g_autofree char *master = address_text(&config->master);
    locust_job_t job = {config, open_scenario(config, &has_unused_parts, error), master};
    if (!job.bundle)
        return false;
    log_warning("Locust's protocol has no authentication or encryption: whoever answers at %s "
                "decides how many users run%s. No code is taken from it",
                master, config->settings->host ? "" : " and, without --host, where they go");
    if (has_unused_parts)
        log_warning("Locust schedules and judges the test, so the scenario's own users, times "
                    "and thresholds are not used");
    bool served = threads_run(serve_master, &job, error);
    bundle_destroy(&job.bundle);
    return served;
}
