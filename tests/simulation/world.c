#include "tests/simulation/world.h"

#include "common/base/log.h"

world_t world;

typedef struct {
    loop_timer_t arrival;
    port_t *port;
    GBytes *bytes;
} frame_t;

static void free_frame(void *frame)
{
    g_bytes_unref(((frame_t *)frame)->bytes);
    g_free(frame);
}

static void carry(port_t *port, GBytes *bytes)
{
    int copies =
        (rng_uniform(&world.rng) >= world.loss) + (rng_uniform(&world.rng) < world.repeats);
    for (int i = 0; i < copies; i++) {
        frame_t *frame = g_new(frame_t, 1);
        *frame = (frame_t){.port = port, .bytes = g_bytes_ref(bytes)};
        bool delayed = world.longest_delay > 0 && rng_below(&world.rng, 8) == 0;
        usec_t delay = 100 + (delayed ? (usec_t)rng_below(&world.rng, world.longest_delay) : 0);
        timers_set(&world.in_flight, &frame->arrival, world.now + delay);
    }
}

static void send_to_worker(void *context, const char *node_id, GBytes *bytes)
{
    (void)context;
    node_t *node = &world.nodes[node_id[0] - 'a'];
    if (node->alive && world.now >= node->cannot_hear_until)
        carry(&node->port, bytes);
}

static void send_to_master(void *context, const char *node_id, GBytes *bytes)
{
    (void)node_id;
    const node_t *node = context;
    if (node->alive && world.now >= node->cannot_send_until)
        carry(&world.master_port, bytes);
}

static message_t *receive(port_t *port)
{
    frame_t *frame = g_queue_pop_head(&port->frames);
    if (!frame)
        return NULL;
    view_t bytes;
    bytes.data = g_bytes_get_data(frame->bytes, &bytes.length);
    message_t *message = message_decode(bytes, NULL);
    world_require(message != NULL, "every frame decodes");
    if (message && world.tracing && message_is_numbered(message->type))
        log_info("%s %s: %s #%d of member %d", port == &world.master_port ? "from" : "to",
                 message->node_id, message_type_name(message->type), (int)message->seq,
                 (int)message->member);
    free_frame(frame);
    return message;
}

static void enqueue(void *queue, message_t *message)
{
    g_queue_push_tail(queue, message);
}

void world_start_worker(void)
{
    node_t *node = &world.nodes[world.node_count];
    *node = (node_t){.id = {(char)('a' + world.node_count++)},
                     .alive = true,
                     .loop = {.node = node, .skew = (usec_t)rng_below(&world.rng, HOUR)}};
    node->session = master_session_new(&(master_session_config_t){.worker_id = node->id,
                                                                  .master_name = "master",
                                                                  .wire = {send_to_master, node},
                                                                  .orders = {enqueue, &node->inbox},
                                                                  .lease = &node->lease},
                                       loop_now(&node->loop));
    node->orders =
        orders_new(&node->loop, node->id, &node->lease, (message_sink_t){enqueue, &node->reports});
}

void world_crash(node_t *node)
{
    node->alive = false;
    orders_destroy(&node->orders);
    master_session_destroy(&node->session);
    g_queue_clear_full(&node->inbox, message_free);
    g_queue_clear_full(&node->reports, message_free);
    timers_clear(&node->loop.timers);
}

void world_terminate(node_t *node)
{
    node->leaving = true;
}

void world_start_master(void)
{
    master_destroy(&world.master);
    world.master_config.wire = (wire_t){send_to_worker, NULL};
    world.master_config.heartbeat_timeout =
        MAX(world.master_config.heartbeat_timeout, HEARTBEAT_TIMEOUT);
    world.master_config.max_workers = MAX_NODES;
    world.master = master_new(&world.master_config, world.now);
    world.master_port.paused_until = 0;
}

void world_begin(uint64_t seed)
{
    world = (world_t){.now = HOUR, .rng = rng_seeded(seed, 0), .tracing = world.tracing};
}

void world_end(void)
{
    for (size_t i = 0; i < world.node_count; i++) {
        world_crash(&world.nodes[i]);
        g_queue_clear_full(&world.nodes[i].port.frames, free_frame);
    }
    master_destroy(&world.master);
    g_queue_clear_full(&world.master_port.frames, free_frame);
    while (timers_first(&world.in_flight) != NEVER)
        free_frame(timers_pop(&world.in_flight));
    timers_clear(&world.in_flight);
}

static void step_load_thread(node_t *node, usec_t now)
{
    orders_check_lease(node->orders);
    if (node->leaving)
        orders_leave(node->orders);
    node->leaving = false;
    for (message_t *order; (order = g_queue_pop_head(&node->inbox));)
        orders_receive(node->orders, order);
    while (timers_first(&node->loop.timers) <= now) {
        loop_timer_t *timer = timers_pop(&node->loop.timers);
        timer->fire(timer);
    }
}

/* Returns when it next has something to do. */
static usec_t step_worker(node_t *node)
{
    usec_t now = loop_now(&node->loop);
    for (message_t *message; (message = receive(&node->port));) {
        node->heard_master_at = world.now;
        master_session_receive(node->session, message, now);
    }
    usec_t next_tick = master_session_tick(node->session, &(health_t){0}, now);
    step_load_thread(node, now);
    for (message_t *report; (report = g_queue_pop_head(&node->reports));)
        master_session_report(node->session, report, now);
    if (master_session_is_over(node->session, now))
        world_crash(node);
    return MIN(next_tick, timers_first(&node->loop.timers)) - node->loop.skew;
}

static usec_t step_master(void)
{
    for (message_t *message; (message = receive(&world.master_port)); message_free(message))
        master_receive(world.master, message, world.now);
    return master_tick(world.master, world.now);
}

static usec_t step(void)
{
    while (timers_first(&world.in_flight) <= world.now) {
        frame_t *frame = (frame_t *)timers_pop(&world.in_flight);
        g_queue_push_tail(&frame->port->frames, frame);
    }
    usec_t next =
        world.master_port.paused_until > world.now ? world.master_port.paused_until : step_master();
    for (node_t *node = world.nodes; node < world.nodes + world.node_count; node++) {
        bool due = node->port.frames.head || node->leaving || node->next_tick <= world.now;
        if (node->alive && node->port.paused_until > world.now)
            node->next_tick = node->port.paused_until;
        else if (node->alive && due)
            node->next_tick = step_worker(node);
        next = node->alive ? MIN(next, node->next_tick) : next;
    }
    return MIN(next, timers_first(&world.in_flight));
}

void world_run_until(usec_t until)
{
    for (usec_t next; (next = step()) <= until;)
        world.now = MAX(next, world.now + 1);
    world.now = MAX(until, world.now);
}
