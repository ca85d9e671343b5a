/* A search against a simulated target: one queue of known capacity, on a virtual clock. Everything
 * from the workers' deltas to the summary is the real code. */
#pragma once

#include <math.h>

#include "common/base/rng.h"
#include "master/capacity/capacity.h"
#include "tests/support/results_fixture.h"

#define THINK_S 1.0
#define TIMEOUT_S 10.0

typedef struct {
    double capacity;      /* requests a second */
    double noise;         /* each second's capacity is off by up to this share */
    double stall_chance;  /* that it stands still for 400 ms in a second */
    bool random_arrivals; /* in place of even ones */
    double sheds_after_s; /* a request that would wait longer gets a 429 at once */
    double recovery_s;    /* after a wait of over 300 ms it has 60% of its capacity for so long */
    double failure_share, hang_share; /* at any load */
    double hangs_above;               /* the load from which `hang_share` applies */
    double journey_s;                 /* an arrival's user is busy for so long afterwards */
    double slow_share, slow_s;        /* of requests that take so long, and pass the queue by */
    double generator_limit;           /* past this load the worker is saturated, and late */
    double late_above;                /* past this load it sends 400 ms late, and seems healthy */
    int64_t stop_at;                  /* the second in which the run is stopped */
} model_t;

typedef struct {
    double sent, ends;
    bool failed;
} pending_t;

typedef struct {
    GArray *items;
    guint head;
} line_t;

enum { QUEUED, SLOW, HANGING, RESTING, LINES };

typedef struct {
    model_t model;
    rng_t rng;
    bool of_rate;
    controller_order_t order;
    double highest_order, next_arrival, start_gap, free_at, degraded_until, speed;
    int64_t users;
    line_t lines[LINES]; /* each in the order in which they end */

    histogram_t ok, failed, scheduled, lateness;
    uint64_t completed, failed_iterations, dropped;
} world_t;

static inline guint line_length(const line_t *line)
{
    return line->items->len - line->head;
}

static inline pending_t *line_first(const line_t *line)
{
    return line_length(line) > 0 ? &g_array_index(line->items, pending_t, line->head) : NULL;
}

static inline void line_add(line_t *line, pending_t pending)
{
    g_array_append_val(line->items, pending);
}

static inline double line_next_end(const line_t *line)
{
    return line_length(line) > 0 ? line_first(line)->ends : INFINITY;
}

static inline void world_answer(world_t *world, pending_t request)
{
    histogram_record(request.failed ? &world->failed : &world->ok,
                     llround((request.ends - request.sent) * SECOND));
    if (world->model.late_above > 0)
        histogram_record(&world->scheduled,
                         llround((request.ends - request.sent) * SECOND) +
                             (world->order.rate > world->model.late_above ? 400 * MS : 0));
    double rest = world->of_rate ? world->model.journey_s : THINK_S;
    line_add(&world->lines[RESTING], (pending_t){0, request.ends + rest, request.failed});
}

static inline void world_send(world_t *world, double now)
{
    const model_t *model = &world->model;
    double load = world->of_rate ? world->order.rate : (double)world->order.users;
    double wait = fmax(world->free_at - now, 0);
    if ((model->sheds_after_s > 0 && wait > model->sheds_after_s) ||
        rng_uniform(&world->rng) < model->failure_share) {
        world_answer(world, (pending_t){now, now + 0.001, true});
    } else if (load > model->hangs_above && rng_uniform(&world->rng) < model->hang_share) {
        line_add(&world->lines[HANGING], (pending_t){now, now + TIMEOUT_S, true});
    } else if (model->slow_share > 0 && rng_uniform(&world->rng) < model->slow_share) {
        line_add(&world->lines[SLOW], (pending_t){now, now + model->slow_s, false});
    } else {
        if (wait > 0.3)
            world->degraded_until = now + model->recovery_s;
        double share = now < world->degraded_until ? 0.6 : 1;
        world->free_at = now + wait + 1 / (model->capacity * world->speed * share);
        line_add(&world->lines[QUEUED], (pending_t){now, fmin(world->free_at, now + TIMEOUT_S),
                                                    world->free_at > now + TIMEOUT_S});
    }
}

static inline void world_arrive(world_t *world, double now)
{
    double limit = world->model.generator_limit;
    double rate = limit > 0 ? fmin(world->order.rate, limit) : world->order.rate;
    double gap = world->model.random_arrivals ? -log1p(-rng_uniform(&world->rng)) : 1;
    world->next_arrival = now + gap / rate;
    if (world->users >= world->order.users) {
        world->dropped++;
        return;
    }
    world->users++;
    histogram_record(&world->lateness, 0);
    world_send(world, now);
}

static inline void world_end_rest(world_t *world, pending_t rest)
{
    world->completed++;
    world->failed_iterations += rest.failed;
    if (world->of_rate || world->users > world->order.users)
        world->users--;
    else
        world_send(world, rest.ends);
}

/* Users of the closed model start one by one, as arrivals that stay. */
static inline void world_start_user(world_t *world, double now)
{
    world->users++;
    world_send(world, now);
    world->next_arrival = world->users < world->order.users ? now + world->start_gap : INFINITY;
}

static inline void world_run_until(world_t *world, double end)
{
    while (true) {
        line_t *line = world->lines;
        for (line_t *other = line + 1; other < world->lines + LINES; other++)
            line = line_next_end(other) < line_next_end(line) ? other : line;
        double now = fmin(line_next_end(line), world->next_arrival);
        if (now >= end)
            return;
        if (now == world->next_arrival) {
            (world->of_rate ? world_arrive : world_start_user)(world, now);
            continue;
        }
        pending_t first = *line_first(line);
        line->head++;
        (line == &world->lines[RESTING] ? world_end_rest : world_answer)(world, first);
    }
}

static inline void world_obey(world_t *world, controller_order_t order, double now)
{
    world->highest_order =
        fmax(world->highest_order, world->of_rate ? order.rate : (double)order.users);
    bool rises = world->of_rate ? order.rate > 0 : order.users > world->users;
    if (rises && !world->of_rate)
        world->start_gap = clock_seconds(order.over) / (double)(order.users - world->users);
    world->order = order;
    world->next_arrival = rises ? now : INFINITY;
}

static inline packed_histogram_t world_take(histogram_t *histogram)
{
    packed_histogram_t packed = histogram_pack(histogram);
    histogram_reset(histogram);
    return packed;
}

static inline void world_report(world_t *world, int64_t second)
{
    view_t method = view_of("GET"), name = view_of("/");
    delta_t delta;
    delta_init(&delta);
    if (world->ok.count + world->failed.count > 0)
        delta_append(&delta, DELTA_REQUESTS,
                     &(delta_request_t){.method = method,
                                        .name = name,
                                        .ok = world_take(&world->ok),
                                        .failed = world_take(&world->failed),
                                        .scheduled = world_take(&world->scheduled)});
    delta_append(&delta, DELTA_GROUPS,
                 &(delta_group_t){.completed = world->completed,
                                  .dropped = world->dropped,
                                  .lateness = world_take(&world->lateness),
                                  .failed = world->failed_iterations});
    world->completed = world->dropped = world->failed_iterations = 0;
    for (const line_t *line = world->lines; line < world->lines + RESTING; line++) {
        double longest = line_length(line) ? (double)second + 1 - line_first(line)->sent : 0;
        if (line_length(line) > 0)
            delta_append(&delta, DELTA_WAITING,
                         &(delta_waiting_t){
                             0, method, name, {line_length(line), llround(longest * SECOND)}});
    }
    delta_append(&delta, DELTA_USERS, &(delta_users_t){0, world->users * SECOND, 0});
    g_autoptr(GBytes) bytes = delta_encode(&delta);
    delta_free_histograms(&delta);
    delta_clear(&delta);
    results_delta_t report = {.worker = "one", .second = second, .measured = true};
    report.delta.data = g_bytes_get_data(bytes, &report.delta.length);
    assert_true(results_merge(run.results, &report, NULL));

    double limit = world->model.generator_limit;
    bool saturated = limit > 0 && world->order.rate > limit;
    results_add_health(run.results, "one", &(health_t){.cpu_percent = saturated ? 100 : 10});
    results_settle(run.results, second, &(results_load_t){.intended_rate = -1});
}

/* Searches with the plan that is loaded, and leaves the summary in `run`. */
static inline void search_against(model_t model, uint64_t seed)
{
    const plan_t *plan = scenario_plan(loaded.scenario);
    shortfall_t shortfall = {0};
    results_destroy(&run.results);
    run.results = results_new(
        &(results_config_t){.plan = plan, .settings = loaded.settings, .scenario_name = "a.lua"});
    capacity_t *capacity = capacity_new(plan, loaded.settings, &shortfall, run.results);
    controller_t controller = capacity_controller(capacity);
    world_t world = {.model = model,
                     .rng = rng_seeded(seed, 0),
                     .of_rate = plan->search.group->open,
                     .next_arrival = INFINITY};
    for (line_t *line = world.lines; line < world.lines + LINES; line++)
        line->items = g_array_new(FALSE, FALSE, sizeof(pending_t));

    for (run.second = 0; !capacity_is_over(capacity); run.second++) {
        assert_true(run.second < 10000);
        double start = (double)run.second;
        world.speed = 1 + model.noise * (2 * rng_uniform(&world.rng) - 1);
        if (rng_uniform(&world.rng) < model.stall_chance)
            world.free_at = fmax(world.free_at, start) + 0.4;
        world_run_until(&world, start + 0.25);
        controller_order_t order;
        assert_true(controller.ask(controller.context, plan->search.group, 0,
                                   run.second * SECOND + 250 * MS, &order, NULL));
        if (order.kind == ORDER_MOVE)
            world_obey(&world, order, start + 0.25);
        world_run_until(&world, start + 1);
        world_report(&world, run.second);
        if (run.second + 1 == model.stop_at)
            capacity_stop(capacity);
    }
    assert_true(world.highest_order <= plan->search.max);
    results_end(run.results, run.second * SECOND);
    summarise(true);

    capacity_destroy(&capacity);
    for (line_t *line = world.lines; line < world.lines + LINES; line++)
        g_array_unref(line->items);
    histogram_clear(&world.ok);
    histogram_clear(&world.failed);
    histogram_clear(&world.scheduled);
    histogram_clear(&world.lateness);
}
