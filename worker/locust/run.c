#include "worker/locust/run.h"

#include <inttypes.h>

#include "common/base/log.h"
#include "common/base/redact/redact.h"
#include "proto/prepare.h"
#include "worker/locust/report.h"
#include "worker/locust/scenario.h"
#include "worker/locust/seats.h"

/* Locust counts one exception for each message, and a broken script could swamp it. */
enum { MAX_EXCEPTIONS_A_REPORT = 100 };

struct locust_run {
    locust_run_config_t config;
    enum { PREPARING, RUNNING, STOPPING, FINISHING, OVER } stage;
    locust_place_t place;
    locust_scenario_t scenario;
    locust_seats_t *seats;
    bool *rows_given; /* for each data file */
    usec_t began_at;
    double began_on; /* in seconds since 1970 */
    bool short_of_rows;
};

static void order(const locust_run_t *self, message_t *message)
{
    message_send(self->config.orders, message);
}

static double wall_clock(void)
{
    return clock_seconds(clock_read(CLOCK_REALTIME));
}

static void send_exception(const locust_run_t *self, view_t message, view_t traceback)
{
    /* Locust tells exceptions apart by their traceback alone. */
    g_autofree char *whole = g_strdup_printf("%.*s\n%.*s", (int)message.length, message.data,
                                             (int)traceback.length, traceback.data);
    msgpack_packer *out = locust_peer_begin(self->config.peer, "exception");
    msgpack_pack_map(out, 2);
    locust_pack_text(pack_text(out, "msg"), message);
    locust_pack_text(pack_text(out, "traceback"), view_of(whole));
    locust_peer_send(self->config.peer);
}

static void report_problem(const locust_run_t *self, const char *problem)
{
    log_warning("%s", problem);
    g_autofree char *redacted = redact_message(view_of(problem));
    send_exception(self, view_of(redacted), view_of(""));
}

static bool check_place(const locust_run_t *self, GError **error)
{
    const plan_t *plan = self->scenario.plan;
    for (size_t i = 0; i < plan->data_count && self->place.index >= self->place.count; i++) {
        if (plan->data[i].mode == DATA_PER_USER || plan->data[i].mode == DATA_ONCE)
            return error_set(error,
                             "%s: the rows of %s are shared among the workers that Locust expects, "
                             "and this is one more; start Locust with --expect-workers %" PRId64
                             " or higher",
                             plan->data[i].where, plan->data[i].path, self->place.index + 1);
    }
    return true;
}

locust_run_t *locust_run_new(const locust_run_config_t *config, const locust_spawn_t *first)
{
    locust_run_t *self = g_new(locust_run_t, 1);
    *self = (locust_run_t){.config = *config, .place = {config->index, first->expected_workers}};
    g_autoptr(GError) error = NULL;
    if (!locust_scenario_load(&self->scenario, config->bundle, config->settings, first, &error) ||
        !check_place(self, &error)) {
        report_problem(self, error->message);
        self->stage = OVER;
        return self;
    }
    self->seats = locust_seats_new(self->scenario.plan, self->place, config->orders);
    self->rows_given = g_new0(bool, self->scenario.plan->data_count);
    g_auto(GStrv) settings = settings_given(self->scenario.settings);
    order(self, prepare_order_new(config->bundle, settings, self->place.count, false));
    return self;
}

void locust_run_destroy(locust_run_t **self)
{
    if (!*self)
        return;
    locust_seats_destroy(&(*self)->seats);
    locust_scenario_clear(&(*self)->scenario);
    g_free((*self)->rows_given);
    g_clear_pointer(self, g_free);
}

/* Packs the keys `user_classes_count` and `user_count` with their values. */
static void pack_users(const locust_run_t *self, msgpack_packer *out)
{
    const plan_t *plan = self->scenario.plan;
    size_t class_count = self->stage == OVER ? 0 : plan->groups->class_count;
    int64_t total = 0;
    msgpack_pack_map(pack_text(out, "user_classes_count"), class_count);
    for (size_t i = 0; i < class_count; i++) {
        locust_pack_text(out, view_of(plan->classes[plan->groups->classes[i]].name));
        msgpack_pack_int64(out, locust_seats_users(self->seats, i));
        total += locust_seats_users(self->seats, i);
    }
    msgpack_pack_int64(pack_text(out, "user_count"), total);
}

static void send_spawning_complete(const locust_run_t *self)
{
    msgpack_packer *out = locust_peer_begin(self->config.peer, "spawning_complete");
    msgpack_pack_map(out, 2);
    pack_users(self, out);
    locust_peer_send(self->config.peer);
}

void locust_run_spawn(locust_run_t *self, const locust_spawn_t *spawn)
{
    g_autoptr(GError) error = NULL;
    locust_peer_say(self->config.peer, "spawning");
    if (self->stage <= RUNNING && !locust_seats_want(self->seats, spawn->users, &error) &&
        !self->short_of_rows) {
        self->short_of_rows = true;
        report_problem(self, error->message);
    }
    if (self->stage == RUNNING)
        locust_seats_arrange(self->seats);
    if (self->stage != PREPARING)
        send_spawning_complete(self);
}

/* Locust paces the ramp, so every seat is filled as soon as it is given. */
static void begin(locust_run_t *self)
{
    self->stage = RUNNING;
    self->began_on = wall_clock();
    message_t *start = message_new(MESSAGE_BEGIN);
    start->begin.master_time = self->began_at = clock_now();
    order(self, start);

    message_t *hatch = message_new(MESSAGE_HATCH);
    curve_add(&hatch->hatch.users, 0, PLAN_MAX_USERS);
    hatch->hatch.ends_at = NEVER;
    order(self, hatch);
    locust_seats_arrange(self->seats);
    send_spawning_complete(self);
}

static void on_prepared(locust_run_t *self, const char *error)
{
    if (error) {
        send_exception(self, view_of(error), view_of(""));
        self->stage = OVER;
    } else if (self->stage == PREPARING) {
        begin(self);
    }
}

/* A worker's whole slice of a `once` file is handed over at the first request. */
static void order_rows(locust_run_t *self, int64_t pool)
{
    size_t index = (size_t)(pool - POOL_OF_DATA(self->scenario.plan, 0));
    if (self->rows_given[index])
        return;
    self->rows_given[index] = true;
    int64_t rows = (int64_t)table_row_count(self->scenario.plan->data[index].table);
    range_t slice = {.first = rows * self->place.index / self->place.count};
    slice.count = rows * (self->place.index + 1) / self->place.count - slice.first;

    message_t *message = message_new(MESSAGE_LEASE);
    message->lease.pool = pool;
    message->lease.exhausted = true;
    g_array_append_vals(message->lease.ranges, &slice, slice.count > 0);
    order(self, message);
}

static void send_stats(const locust_run_t *self, const delta_t *delta, double from)
{
    msgpack_packer *out = locust_peer_begin(self->config.peer, "stats");
    msgpack_pack_map(out, LOCUST_REPORT_MEMBERS + 2);
    locust_report_pack(out, delta, (locust_period_t){from, MAX(wall_clock(), from)});
    pack_users(self, out);
    locust_peer_send(self->config.peer);
}

static void send_script_errors(const locust_run_t *self, const delta_t *delta)
{
    size_t kinds = delta_count(delta, DELTA_SCRIPT_ERRORS);
    for (size_t i = 0; i < kinds; i++) {
        const delta_script_error_t *error = delta_at(delta, DELTA_SCRIPT_ERRORS, i);
        uint64_t most = MAX(MAX_EXCEPTIONS_A_REPORT / kinds, 1);
        for (uint64_t sent = 0; sent < MIN(error->count, most); sent++)
            send_exception(self, error->message, error->traceback);
    }
}

static void on_stats(const locust_run_t *self, const message_stats_t *stats)
{
    g_autoptr(GError) error = NULL;
    view_t bytes = {g_bytes_get_data(stats->delta, NULL), g_bytes_get_size(stats->delta)};
    delta_t delta;
    delta_init(&delta);
    if (delta_decode(&delta, bytes, &error)) {
        send_stats(self, &delta, self->began_on + (double)stats->second);
        send_script_errors(self, &delta);
    } else {
        report_problem(self, error->message);
    }
    delta_clear(&delta);
}

/* The last report says that no users are left, which is what a stopping Locust waits for. */
static void on_stopped(locust_run_t *self)
{
    self->stage = OVER;
    delta_t nothing;
    delta_init(&nothing);
    send_stats(self, &nothing, wall_clock());
    delta_clear(&nothing);
}

static void on_users(locust_run_t *self, const GArray *events)
{
    locust_seats_note(self->seats, events);
    if (self->stage == RUNNING)
        locust_seats_arrange(self->seats);
}

/* Locust's protocol has no way for a worker to stop the others. */
static void on_stop_test(locust_run_t *self, const char *reason, bool at_once)
{
    g_autofree char *problem = g_strconcat("this worker has stopped its users: ", reason, NULL);
    report_problem(self, problem);
    locust_run_stop(self, at_once ? 0 : NEVER);
}

void locust_run_receive(locust_run_t *self, const message_t *report)
{
    if (report->type == MESSAGE_NEED)
        prepare_send_files(self->config.bundle, report->need.hashes, self->config.orders);
    else if (report->type == MESSAGE_PREPARED)
        on_prepared(self, report->prepared.error);
    else if (report->type == MESSAGE_USERS)
        on_users(self, report->users.events);
    else if (report->type == MESSAGE_STATS)
        on_stats(self, &report->stats);
    else if (report->type == MESSAGE_LEASE_REQUEST)
        order_rows(self, report->lease_request.pool);
    else if (report->type == MESSAGE_STOP_TEST)
        on_stop_test(self, report->stop_test.reason, report->stop_test.at_once);
    else if (report->type == MESSAGE_GROUP_STOPPED)
        locust_run_finish(self);
    else if (report->type == MESSAGE_CLIENT_STOPPED)
        on_stopped(self);
}

void locust_run_stop(locust_run_t *self, usec_t at_most)
{
    if (self->stage == PREPARING)
        locust_run_finish(self);
    if (self->stage >= FINISHING)
        return;
    self->stage = STOPPING;
    message_t *message = message_new(MESSAGE_STOP);
    message->stop.deadline =
        clock_now() - self->began_at + MIN(self->scenario.settings->stop_timeout, at_most);
    order(self, message);
}

void locust_run_finish(locust_run_t *self)
{
    if (self->stage >= FINISHING)
        return;
    self->stage = FINISHING;
    order(self, message_new(MESSAGE_FINISH));
}

bool locust_run_is_over(const locust_run_t *self)
{
    return self->stage == OVER;
}
