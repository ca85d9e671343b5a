#include "master/server.h"

#include <inttypes.h>
#include <malloc.h>
#include <sys/resource.h>
#include <unistd.h>

#include "common/base/exit_status.h"
#include "common/base/log.h"
#include "common/base/text.h"
#include "common/base/units.h"
#include "common/io/console.h"
#include "common/io/signals.h"
#include "master/ctl_server.h"
#include "master/monitoring.h"
#include "master/run_output.h"
#include "master/status.h"
#include "master/web/web.h"
#include "proto/transport/listener.h"
#include "proto/transport/socket.h"
#include "proto/transport/token.h"

/* Descriptors kept from the workers for the master's own sockets and files, ctl and the dashboard.
 */
enum { RESERVED_DESCRIPTORS = 48, MESSAGES_PER_TURN = 256 };

#define UNAUTHENTICATED_LOG_INTERVAL (5 * SECOND)
/* How long a disk or a reader may hold up the end: after one signal, and after more. */
#define SIGNALLED_LIMIT MINUTE
#define HASTY_LIMIT (3 * SECOND)

/* What one of them waits for holds up neither of the others. */
enum { FILES_THREAD, HISTORY_THREAD, SUMMARIES_THREAD, THREAD_COUNT };

struct server {
    server_config_t config;
    int signals;
    listener_t *listener;
    master_t *master;
    ctl_server_t *ctl_server;
    web_t *web;
    scraper_t *scraper;
    background_t *threads[THREAD_COUNT];
    run_output_t *run_output;
    history_t *history;
    json_t *groups; /* of the scenario, as it was when the master started */
    usec_t unauthenticated_logged_at;

    /* Headless: */
    usec_t give_up_at;
    run_source_t source; /* until the run takes it */
    bool started;
    char *failure;

    int exit_status; /* of the last run; EXIT_USAGE before there is one */
    int signal_status;
    int signals_taken;
    usec_t held_up_since; /* after a signal: when only the disk was left to wait for */
};

static void ignore_answer(void *context, json_t *answer, const char *error)
{
    (void)context, (void)answer, (void)error;
}

static void on_run_ended(void *context, json_t *summary)
{
    run_output_conclude(((server_t *)context)->run_output, summary);
}

static void on_concluded(void *context, int exit_status, const GError *error)
{
    server_t *self = context;
    self->exit_status = exit_status;
    master_results_written(self->master, error);
    if (self->config.headless)
        master_command(self->master, "quit", NULL, NULL, ignore_answer, self);
}

static bool load_scenario(server_t *self, GError **error)
{
    const server_config_t *config = &self->config;
    run_source_t *source = &self->source;
    if (!config->scenario_path && !config->bundle)
        return config->headless ? error_set(error, "--headless needs a scenario")
                                : outputs_check(config->outputs, error);
    source->bundle = config->bundle ? bundle_copy(config->bundle) : NULL;
    if (!run_source_configure(source, config->settings, NULL, error) ||
        !run_source_load(source, config->scenario_path, config->outputs, error))
        return false;
    self->groups = status_groups(scenario_plan(source->scenario));
    if (config->headless)
        return scenario_check_host(source->scenario, error);
    /* A daemon reads it afresh for each run. */
    run_source_clear(source);
    return true;
}

static size_t room_for_workers(void)
{
    struct rlimit limit = {0};
    getrlimit(RLIMIT_NOFILE, &limit);
    return MAX(limit.rlim_cur, RESERVED_DESCRIPTORS + 1) - RESERVED_DESCRIPTORS;
}

bool server_listen(server_t *self, GError **error)
{
    const server_config_t *config = &self->config;
    self->listener = listener_new(&config->bind, config->token, room_for_workers(), error);
    if (!self->listener)
        return false;
    usec_t now = clock_now();
    self->master = master_new(&(master_config_t){.wire = listener_wire(self->listener),
                                                 .heartbeat_timeout = config->heartbeat_timeout,
                                                 .max_workers = room_for_workers(),
                                                 .utc_offset = clock_read(CLOCK_REALTIME) - now,
                                                 .quiet = config->quiet,
                                                 .scenario_path = config->scenario_path,
                                                 .bundle = config->bundle,
                                                 .settings = config->settings,
                                                 .outputs = config->outputs,
                                                 .loaded = &self->source,
                                                 .groups = self->groups,
                                                 .background = self->threads[FILES_THREAD],
                                                 .summariser = self->threads[SUMMARIES_THREAD],
                                                 .history = self->history,
                                                 .run_ended = on_run_ended,
                                                 .context = self},
                              now);
    self->ctl_server = ctl_server_new(self->master, listener_wire(self->listener));
    g_autofree char *web_token =
        token_for_web(config->web_secret ? config->web_secret : config->token);
    return !config->web || (self->web = web_new(self->master, config->web, web_token, error));
}

server_t *server_new(const server_config_t *config, GError **error)
{
#ifdef M_MXFAST
    /* A summary is freed as a great many small blocks. glibc would put off joining them, and do
     * it in a second pass over memory that has left the caches. */
    mallopt(M_MXFAST, 0);
#endif
    server_t *self = g_new(server_t, 1);
    *self = (server_t){.config = *config,
                       .signals = -1,
                       .unauthenticated_logged_at = -UNAUTHENTICATED_LOG_INTERVAL,
                       .exit_status = EXIT_USAGE};
    if (!load_scenario(self, error)) {
        server_destroy(&self);
        return NULL;
    }
    self->signals = signals_open();
    console_start();
    for (int i = 0; i < THREAD_COUNT; i++)
        self->threads[i] = background_new();
    self->history =
        config->results ? history_new(config->results, self->threads[HISTORY_THREAD]) : NULL;
    self->run_output =
        run_output_new(config->outputs, self->threads[FILES_THREAD], on_concluded, self);
    return self;
}

void server_destroy(server_t **self)
{
    server_t *server = *self;
    if (!server)
        return;
    scraper_destroy(&server->scraper);
    for (int i = 0; i < THREAD_COUNT; i++)
        background_destroy(&server->threads[i]);
    web_destroy(&server->web);
    ctl_server_destroy(&server->ctl_server);
    master_destroy(&server->master);
    listener_destroy(&server->listener);
    run_output_destroy(&server->run_output);
    history_destroy(&server->history);
    json_decref(server->groups);
    run_source_clear(&server->source);
    bundle_destroy(&server->config.bundle);
    /* Someone may yet scroll to the closing view, unless this process was asked to end. */
    console_stop(server->signals_taken > 0 ? HASTY_LIMIT : NEVER);
    if (server->signals >= 0)
        close(server->signals);
    g_free(server->failure);
    g_clear_pointer(self, g_free);
}

const plan_t *server_plan(const server_t *self)
{
    return scenario_plan(self->source.scenario);
}

void server_expect_workers(server_t *self, int64_t count)
{
    self->config.expect_workers = count;
}

address_t server_local_address(const server_t *self)
{
    address_t address = listener_address(self->listener);
    if (address_is_wildcard(&address))
        g_strlcpy(address.host, "127.0.0.1", sizeof address.host);
    return address;
}

static void say_how_to_join(const server_t *self)
{
    address_t bound = self->config.bind;
    bound.port = listener_address(self->listener).port;
    g_autofree char *listening = address_text(&bound);
    if (address_is_wildcard(&bound))
        g_strlcpy(bound.host, g_get_host_name(), sizeof bound.host);
    g_autofree char *reachable = address_text(&bound);
    log_info("master listening on %s", listening);
    log_info("join it with: throng worker --master %s", reachable);
    log_info("on another machine, first set THRONG_TOKEN to what `throng token` prints here");
    if (self->config.headless)
        log_info("waiting for %" PRId64 " worker%s", self->config.expect_workers,
                 text_plural(self->config.expect_workers));
}

static void fail_headless(void *context, json_t *answer, const char *error)
{
    server_t *self = context;
    if (answer)
        return;
    self->failure = g_strdup(error);
    master_command(self->master, "quit", NULL, NULL, ignore_answer, self);
}

static void start_when_ready(server_t *self, usec_t now)
{
    int64_t workers = (int64_t)master_worker_count(self->master);
    if (master_is_running(self->master)) {
        self->started = true;
    } else if (workers >= self->config.expect_workers) {
        self->started = true;
        master_command(self->master, "start", NULL, NULL, fail_headless, self);
    } else if (now >= self->give_up_at) {
        self->started = true;
        g_autofree char *why = g_strdup_printf(
            "only %" PRId64 " of %" PRId64 " expected workers joined within %s", workers,
            self->config.expect_workers, units_duration(self->config.expect_workers_max_wait).text);
        fail_headless(self, NULL, why);
    }
}

static void read_signal(server_t *self)
{
    int signal = signals_take(self->signals);
    if (!signal)
        return;
    if (master_is_running(self->master))
        log_info("%s", self->signals_taken ? "stopping at once"
                                           : "stopping; a second signal stops at once");
    bool before_the_run = self->config.headless && !self->started;
    if ((master_interrupt(self->master, signal, self->config.headless) || before_the_run) &&
        !self->signal_status)
        self->signal_status = EXIT_SIGNAL_BASE + signal;
    self->started = true;
    self->signals_taken++;
    self->held_up_since = clock_now();
}

static bool threads_are_idle(const server_t *self)
{
    for (int i = 0; i < THREAD_COUNT; i++) {
        if (!background_is_idle(self->threads[i]))
            return false;
    }
    return true;
}

/* A thread that is stuck in a write can be neither stopped nor waited for. */
static void exit_if_held_up(server_t *self, usec_t now)
{
    bool waits_for_disk = !background_is_idle(self->threads[FILES_THREAD]) ||
                          !background_is_idle(self->threads[HISTORY_THREAD]);
    if (master_is_running(self->master) || !waits_for_disk)
        self->held_up_since = now;
    if (now - self->held_up_since < (self->signals_taken > 1 ? HASTY_LIMIT : SIGNALLED_LIMIT))
        return;
    log_warning("gave up waiting for a file; the output files may be missing");
    console_stop(HASTY_LIMIT);
    _exit(EXIT_INVALID);
}

static void read_messages(server_t *self)
{
    for (int i = 0; i < MESSAGES_PER_TURN; i++) {
        g_autoptr(GError) error = NULL;
        g_autoptr(message_t) message = listener_receive(self->listener, &error);
        if (!message && !error)
            return;
        usec_t now = clock_now();
        if (error)
            master_drop(self->master, error->message);
        else if (!ctl_server_receive(self->ctl_server, message, now))
            master_receive(self->master, message, now);
    }
}

static void tend_listener(server_t *self, usec_t now)
{
    if (listener_tend(self->listener) == 0 ||
        now - self->unauthenticated_logged_at < UNAUTHENTICATED_LOG_INTERVAL)
        return;
    self->unauthenticated_logged_at = now;
    log_warning("refused a connection with a wrong or missing token");
}

static void serve_turn(server_t *self, usec_t until)
{
    enum {
        MESSAGES,
        SIGNALS = LISTENER_POLL_ITEMS,
        THREADS,
        WEB = THREADS + THREAD_COUNT,
        ITEM_COUNT
    };
    zmq_pollitem_t items[ITEM_COUNT] = {
        [SIGNALS] = {.fd = self->signals, .events = ZMQ_POLLIN},
        [WEB] = {.fd = self->web ? web_descriptor(self->web) : -1, .events = ZMQ_POLLIN}};
    for (int i = 0; i < THREAD_COUNT; i++)
        items[THREADS + i] =
            (zmq_pollitem_t){.fd = background_descriptor(self->threads[i]), .events = ZMQ_POLLIN};
    listener_poll_items(self->listener, items);
    usec_t web_due = self->web ? clock_now() + web_timeout(self->web) : NEVER;
    socket_poll(items, self->web ? ITEM_COUNT : WEB, MIN(until, web_due));

    usec_t now = clock_now();
    master_set_clock(self->master, now);
    if (items[SIGNALS].revents)
        read_signal(self);
    for (int i = 0; i < THREAD_COUNT; i++) {
        if (items[THREADS + i].revents)
            background_collect(self->threads[i]);
    }
    tend_listener(self, now);
    if (items[MESSAGES].revents)
        read_messages(self);
    if (items[WEB].revents || now >= web_due)
        web_run(self->web);
}

int server_run(server_t *self, GError **error)
{
    if (!self->config.quiet)
        say_how_to_join(self);
    if (self->web) {
        g_autofree char *link = web_link(self->web);
        log_link("dashboard: ", link);
    }
    self->give_up_at = clock_now() + self->config.expect_workers_max_wait;
    while (true) {
        usec_t now = clock_now();
        if (self->config.headless && !self->started)
            start_when_ready(self, now);
        usec_t next_tick = master_tick(self->master, clock_now());
        monitoring_tick(self->master, &self->scraper);
        if (master_has_quit(self->master) && threads_are_idle(self))
            break;
        if (self->signals_taken > 0)
            exit_if_held_up(self, now);
        ctl_server_tick(self->ctl_server, now);
        run_output_tick(self->run_output, self->master, now);
        serve_turn(self, next_tick);
    }
    if (self->web)
        web_run(self->web);

    if (self->signal_status || !self->config.headless)
        return self->signal_status;
    if (self->exit_status == EXIT_USAGE)
        error_set(error, "%s", self->failure ? self->failure : "told to quit before the run began");
    return self->exit_status;
}
