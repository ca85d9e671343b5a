/* Seeded schedules of dropped, repeated and delayed messages, partitions, pauses, crashes and
 * restarts. Whatever happens: load never goes on out of control; no result is counted twice, or
 * lost without the summary saying so; no state lasts for ever.
 *
 * SIMULATION_SEED=N replays one schedule with its log. */
#include "common/base/invariant.h"
#include "tests/support/test.h"

#include "common/base/log.h"
#include "tests/simulation/driver.h"

#ifdef __SANITIZE_ADDRESS__
enum { SCHEDULES = 500 };
#else
enum { SCHEDULES = 10000 };
#endif

enum { MAX_USERS = 9, ROWS = 30 };

#define SETTLING_LIMIT (2 * MINUTE)

#define WORK(path)                                                                                 \
    "throng.user { name = 'a', weight = 2, wait = 0.2, on_stop = function(u) u:get('/bye') end,\n" \
    "              tasks = { function(u) u:get(" path ", { name = 'work' }) end } }\n"

typedef struct {
    const char *script;
    const char *options[4];
    int64_t iterations; /* that must have run if no worker was lost; 0 if it depends */
    bool resizable, endless;
} recipe_t;

static const recipe_t recipes[] = {
    {WORK("'/work'"), {"users=6", "spawn-rate=8"}, .resizable = true, .endless = true},
    {WORK("'/work'"), {"users=5", "run-time=2s"}, .resizable = true},
    {WORK("'/work'"), {"users=5", "iterations=30"}, .iterations = 30, .resizable = true},
    {WORK("'/work'"), {"users=9", "rate=12", "run-time=2s"}, .resizable = true},
    {WORK("'/work'"), {"users=9", "rate=12", "iterations=20"}, .iterations = 20},
    {"local rows = throng.csv('rows.csv', { mode = 'once' })\n" WORK("'/work/' .. rows:next(u).n"),
     {"users=6"},
     .iterations = ROWS,
     .resizable = true},
    {WORK("'/work' .. throng.shared.query") "throng.user { name = 'seeder', tasks = { function() "
                                            "throng.shared.query = '?' end } }\n"
                                            "throng.group { name = 'seed', phase = 'setup', "
                                            "classes = { 'seeder' }, users = 1, loops = 1 }\n"
                                            "throng.group { name = 'one', classes = { 'a' }, users "
                                            "= 4, loops = 2, ramp_up = 0.4 }\n"
                                            "throng.group { name = 'two', classes = { 'a' }, "
                                            "depends_on = { 'one' },\n"
                                            "               stages = { { users = 7, over = 0.5 }, "
                                            "{ users = 0, over = 0.5 } } }\n"
                                            "throng.group { name = 'end', phase = 'teardown', "
                                            "classes = { 'a' }, users = 2, loops = 1 }\n",
     {NULL},
     .iterations = 0},
};

typedef struct {
    const recipe_t *recipe;
    int run; /* the present master's */
    bool started, stopped, crashed;
} trial_t;

static void on_started(void *context, json_t *answer, const char *error)
{
    (void)error;
    ((trial_t *)context)->started = answer != NULL;
}

static void start_run(trial_t *trial)
{
    GString *rows = g_string_new("n\n");
    for (int i = 0; i < ROWS; i++)
        g_string_append_printf(rows, "%d\n", i);
    bundle_t *bundle = bundle_new();
    add_file(bundle, "test.lua",
             g_strconcat("local throng = require 'throng'\n", trial->recipe->script, NULL));
    add_file(bundle, "rows.csv", g_string_free(rows, FALSE));

    g_autofree char *host = g_strdup_printf("host=http://run%d", trial->run);
    const char *const *own = trial->recipe->options;
    const char *options[] = {host, "seed=1", "stop-timeout=1", own[0], own[1], own[2], NULL};
    trial->started = true;
    master_command(world.master, "start", (char *const *)options, bundle, on_started, trial);
}

static usec_t up_to(usec_t limit)
{
    return (usec_t)rng_below(&world.rng, (uint64_t)limit);
}

static void command(trial_t *trial)
{
    g_autofree char *users = g_strdup_printf("users=%d", (int)up_to(MAX_USERS) + 1);
    g_autofree char *run_time = g_strdup_printf("run-time=%dms", (int)up_to(2000) + 1);
    bool retimes = trial->recipe->iterations == 0 && up_to(2);
    if (!master_is_running(world.master) || world.master_port.paused_until > world.now)
        return;
    if (trial->recipe->resizable && up_to(4) > 0) {
        master_command(world.master, "start",
                       (char *[]){users, "spawn-rate=10", retimes ? run_time : NULL, NULL}, NULL,
                       ignore, NULL);
    } else {
        master_command(world.master, "stop", NULL, NULL, ignore, NULL);
        trial->stopped = true;
    }
}

static void disturb(trial_t *trial)
{
    node_t *node = &world.nodes[up_to((usec_t)world.node_count)];
    usec_t until = world.now + up_to(5 * HEARTBEAT_TIMEOUT / 2);
    usec_t fault = up_to(10);
    log_info("fault %d on %s until %.3f", (int)fault, node->id, clock_seconds(until - HOUR));
    switch (fault) {
    case 0:
        node->cannot_send_until = node->cannot_hear_until = until;
        break;
    case 1:
        *(up_to(2) ? &node->cannot_send_until : &node->cannot_hear_until) = until;
        break;
    case 2:
        node->port.paused_until = until;
        break;
    case 3:
        world.master_port.paused_until = until;
        break;
    case 4:
        trial->crashed = true;
        world_crash(node);
        world_start_worker();
        break;
    case 5:
        /* A worker that leaves waits only so long for its last results to be taken. */
        trial->crashed = true;
        world_terminate(node);
        break;
    case 6:
        world_start_worker();
        break;
    case 7:
        world_start_master();
        *trial = (trial_t){.recipe = trial->recipe, .run = trial->run + 1};
        break;
    default:
        command(trial);
    }
}

static size_t living_workers(void)
{
    size_t count = 0;
    for (size_t i = 0; i < world.node_count; i++)
        count += world.nodes[i].alive;
    return count;
}

static void pass_time(trial_t *trial, usec_t span)
{
    bool awake = world.master_port.paused_until <= world.now;
    if (!trial->started && awake && master_worker_count(world.master) > 0)
        start_run(trial);
    world_run_until(world.now + span);
}

static bool network_is_whole(void)
{
    usec_t last = world.master_port.paused_until;
    for (const node_t *node = world.nodes; node < world.nodes + world.node_count; node++)
        last = MAX(MAX(last, node->port.paused_until),
                   MAX(node->cannot_send_until, node->cannot_hear_until));
    return world.now > last;
}

static bool is_at_rest(void)
{
    json_auto_t *status = ask("status");
    const json_t *workers = json_object_get(status, "workers");
    bool quiet = true;
    for (const node_t *node = world.nodes; node < world.nodes + world.node_count; node++)
        quiet &= !node->alive || (timers_first(&node->loop.timers) == NEVER &&
                                  master_session_is_drained(node->session));
    return quiet && has_text(status, "state", "stopped") &&
           count_with(workers, "state", "ready") == living_workers();
}

static void come_to_rest(trial_t *trial)
{
    world.loss = world.repeats = 0;
    world.longest_delay = 0;
    for (usec_t limit = world.now + SETTLING_LIMIT; world.now < limit;) {
        if (living_workers() == 0 && world.node_count < MAX_NODES)
            world_start_worker();
        pass_time(trial, 200 * MILLISECOND);
        if (!network_is_whole())
            continue;
        if (trial->recipe->endless && !trial->stopped && master_is_running(world.master)) {
            master_command(world.master, "stop", NULL, NULL, ignore, NULL);
            trial->stopped = true;
        }
        if (trial->started && is_at_rest())
            return;
    }
    world_require(false, "the cluster comes to rest");
}

/* Returns whether a worker was lost. */
static bool check_results(const trial_t *trial)
{
    const target_t *target = &world.targets[trial->run];
    json_auto_t *summary = ask("stats");
    int64_t counted = number_at(summary, "total", "count");
    bool lost = count_with(json_object_get(summary, "events"), "kind", "lost") > 0;
    bool invalid = has_text(summary, "verdict", "invalid");

    world_require(counted <= target->replies, "no result is counted twice");
    world_require(counted == target->replies || lost, "no result is lost unless a worker is");
    world_require(counted == target->replies || trial->crashed,
                  "results that were cut off arrive later");
    world_require(!lost || invalid, "a lost worker makes the run invalid");
    world_require(lost || counted + number_at(summary, "total", "interrupted") == target->requests,
                  "every request is accounted for");
    world_require(lost || trial->stopped ||
                      json_array_size(json_object_get(summary, "script_errors")) == 0,
                  "setup's writes reach every worker");
    world_require(target->highest_id <= MAX_USERS, "there are never more users than asked for");
    world_require(lost || number_at(summary, "users", "peak") <= MAX_USERS,
                  "the peak is a real one");
    if (trial->recipe->iterations > 0 && !invalid && !trial->stopped)
        world_require(target->iterations == trial->recipe->iterations, "totals are exact");
    return lost;
}

static void check_quitting(void)
{
    master_command(world.master, "quit", NULL, NULL, ignore, NULL);
    for (usec_t limit = world.now + 10 * SECOND; living_workers() > 0 && world.now < limit;)
        world_run_until(world.now + 10 * MILLISECOND);
    world_require(living_workers() == 0, "quit ends every worker");
}

static bool simulate(uint64_t seed, const settings_t *settings)
{
    static const outputs_t no_outputs;
    world_begin(seed);
    world.master_config = (master_config_t){.settings = settings, .outputs = &no_outputs};
    world_start_master();
    for (usec_t count = up_to(3) + 1; count > 0; count--)
        world_start_worker();
    world.loss = up_to(2) ? 0 : 0.15 * rng_uniform(&world.rng);
    world.repeats = up_to(2) ? 0 : 0.3 * rng_uniform(&world.rng);
    world.longest_delay = up_to(2) ? 0 : up_to(HEARTBEAT_TIMEOUT * 3 / 2);

    trial_t trial = {.recipe = &recipes[seed % G_N_ELEMENTS(recipes)]};
    pass_time(&trial, 10 * MILLISECOND);
    for (usec_t faults = up_to(5); faults > 0; faults--) {
        pass_time(&trial, up_to(SECOND));
        disturb(&trial);
    }
    pass_time(&trial, up_to(SECOND));
    come_to_rest(&trial);
    bool lost = check_results(&trial);
    check_quitting();
    const char *broken_rule = world.broken_rule;
    world_end();
    if (broken_rule)
        fail_msg("seed %" G_GUINT64_FORMAT " breaks the rule: %s", seed, broken_rule);
    return lost;
}

static void print_line(const char *line, void *replaying)
{
    if (replaying)
        printf("%8.3f %s", clock_seconds(world.now - HOUR), strchr(line, ' ') + 1);
}

static void the_rules_hold_through_any_faults(void **state)
{
    (void)state;
    const char *replay = g_getenv("SIMULATION_SEED");
    uint64_t first = replay ? g_ascii_strtoull(replay, NULL, 10) : 0;
    world.tracing = replay != NULL;
    log_redirect(print_line, (void *)replay);
    settings_t *settings = settings_new();
    int with_losses = 0;
    for (uint64_t seed = first; seed < first + (replay ? 1 : SCHEDULES); seed++)
        with_losses += simulate(seed, settings);
    settings_destroy(&settings);
    /* Both kinds of schedule must be common, or the rules above hold for no reason. */
    if (!replay)
        assert_in_range(with_losses, SCHEDULES / 10, SCHEDULES * 9 / 10);
}

int main(void)
{
    invariants_are_checked = true;
    const struct CMUnitTest tests[] = {cmocka_unit_test(the_rules_hold_through_any_faults)};
    return run_episodes() + run_shortfalls() + cmocka_run_group_tests(tests, NULL, NULL);
}
