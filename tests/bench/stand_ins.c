/* Many light workers in one process, for measuring a master. Each has a real CURVE socket and a
 * real session, and reports made-up requests instead of sending any.
 *
 * Usage: stand_ins HOST:PORT COUNT, with THRONG_TOKEN set. */
#include "common/base/rng.h"
#include "proto/transport/socket.h"
#include "worker/control/master_session.h"
#include "worker/stats/recorder.h"

enum { NAMES = 50, REQUESTS_PER_NAME = 100, DISTINCT_DELTAS = 16 };

typedef struct {
    char id[32];
    zsock_t *socket;
    master_session_t *session;
    master_lease_t lease;
    GQueue orders;
    int64_t run, member, users, second;
    usec_t run_start; /* NEVER outside a run */
} stand_in_t;

static GBytes *deltas[DISTINCT_DELTAS];

/* Latencies are spread from 1 to 100 ms, so that few share a histogram bucket. */
static GBytes *make_delta(rng_t *rng)
{
    recorder_t *stats = recorder_new(NAMES, false);
    for (int i = 0; i < NAMES * REQUESTS_PER_NAME; i++) {
        g_autofree char *name = g_strdup_printf("/api/resource-%d/:id", i % NAMES);
        sample_t sample = {
            .latency = (usec_t)(1000 * pow(100, rng_uniform(rng))), .lateness = -1, .status = 200};
        recorder_record(stats, recorder_row(stats, 0, view_of("GET"), view_of(name)), &sample);
    }
    GBytes *delta = recorder_take_delta(stats, 0);
    recorder_destroy(&stats);
    return delta;
}

static void transmit(void *context, const char *node_id, GBytes *frame)
{
    (void)node_id;
    zmq_send(zsock_resolve(((stand_in_t *)context)->socket), g_bytes_get_data(frame, NULL),
             g_bytes_get_size(frame), ZMQ_DONTWAIT);
}

static void enqueue(void *orders, message_t *order)
{
    g_queue_push_tail(orders, order);
}

static void report(stand_in_t *self, message_t *message)
{
    message->run = self->run;
    message->member = self->member;
    master_session_report(self->session, message, clock_now());
}

static void report_users(stand_in_t *self, user_event_kind_t kind, int64_t count)
{
    message_t *message = message_new(MESSAGE_USERS);
    message_user_row_t row = {.at = MAX(clock_now() - self->run_start, 0), .kind = kind};
    for (int64_t i = 0; i < count; i++)
        g_array_append_val(message->users.events, row);
    self->users += kind == USER_EVENT_STARTED ? count : -count;
    report(self, message);
}

static void report_second(stand_in_t *self)
{
    message_t *message = message_new(MESSAGE_STATS);
    message->stats.delta = g_bytes_ref(deltas[(self->member + self->second) % DISTINCT_DELTAS]);
    message->stats.second = self->second++;
    message->stats.closes_second = true;
    g_array_append_val(message->stats.iterations, (int64_t){0});
    report(self, message);
}

static void on_order(stand_in_t *self, const message_t *order)
{
    if (order->type == MESSAGE_PREPARE) {
        self->run = order->run;
        self->member = order->member;
        message_t *need = message_new(MESSAGE_NEED);
        message_set_texts(&need->need.hashes, g_strdupv(order->prepare.hashes));
        report(self, need);
    } else if (order->type == MESSAGE_FILE) {
        report(self, message_new(MESSAGE_PREPARED));
    } else if (order->type == MESSAGE_BEGIN) {
        self->run_start = order->begin.master_time - self->lease.clock_offset;
        self->second = 0;
    } else if (order->type == MESSAGE_SEAT) {
        report_users(self, USER_EVENT_STARTED, order->seat.seats->len);
    } else if (order->type == MESSAGE_STOP) {
        report_users(self, USER_EVENT_ENDED, self->users);
        report(self, message_new(MESSAGE_GROUP_STOPPED));
    } else if (order->type == MESSAGE_FINISH) {
        report_second(self);
        report(self, message_new(MESSAGE_CLIENT_STOPPED));
        self->run_start = NEVER;
    } else if (order->type == MESSAGE_QUIT) {
        report(self, message_new(MESSAGE_QUIT));
    }
}

/* Returns whether it has more to do. */
static bool serve(stand_in_t *self)
{
    for (zmsg_t *frames; (frames = socket_next_message(self->socket)); zmsg_destroy(&frames)) {
        message_t *message = message_decode(socket_frame_view(zmsg_last(frames)), NULL);
        if (message)
            master_session_receive(self->session, message, clock_now());
    }
    for (message_t *order; (order = g_queue_pop_head(&self->orders)); message_free(order))
        on_order(self, order);
    if (clock_now() >= self->run_start + (self->second + 1) * SECOND)
        report_second(self);
    master_session_tick(self->session, &(health_t){0}, clock_now());
    return !master_session_is_over(self->session, clock_now());
}

static void start(stand_in_t *self, const char *master, int number)
{
    g_snprintf(self->id, sizeof self->id, "stand-in-%d", number);
    self->run_start = NEVER;
    self->socket = socket_new(g_getenv("THRONG_TOKEN"), SOCKET_PEER);
    zsock_set_identity(self->socket, self->id);
    zsock_set_immediate(self->socket, 1);
    zsock_connect(self->socket, "tcp://%s", master);
    self->session =
        master_session_new(&(master_session_config_t){.worker_id = self->id,
                                                      .master_name = master,
                                                      .quiet = true,
                                                      .wire = {transmit, self},
                                                      .orders = {enqueue, &self->orders},
                                                      .lease = &self->lease},
                           clock_now());
}

int main(int argc, char **argv)
{
    if (argc != 3 || !g_getenv("THRONG_TOKEN"))
        return EXIT_FAILURE;
    rng_t rng = {1};
    for (int i = 0; i < DISTINCT_DELTAS; i++)
        deltas[i] = make_delta(&rng);
    int count = (int)g_ascii_strtoll(argv[2], NULL, 10);
    stand_in_t *stand_ins = g_new0(stand_in_t, count);
    for (int i = 0; i < count; i++)
        start(&stand_ins[i], argv[1], i);

    for (bool busy = true; busy; g_usleep(2 * MILLISECOND)) {
        busy = false;
        for (int i = 0; i < count; i++)
            busy |= serve(&stand_ins[i]);
    }
    for (int i = 0; i < count; i++) {
        master_session_destroy(&stand_ins[i].session);
        zsock_destroy(&stand_ins[i].socket);
    }
    g_free(stand_ins);
    return EXIT_SUCCESS;
}
