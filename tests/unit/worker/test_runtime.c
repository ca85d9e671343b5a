/* What a runtime promises its owner. The scripts send nothing, and tell what they did in `trail`.
 */
#include "common/base/invariant.h"
#include "tests/support/scenario_fixture.h"

#include "worker/script/runtime.h"

#define TRACED(task)                                                                               \
    "trail = ''; local function mark(text) return function() trail = trail .. text end end; "      \
    "throng.user { on_start = mark '<', on_stop = mark '>', "                                      \
    "tasks = { function(u) trail = trail .. u.iteration; " task " end } }; "

static struct {
    loop_t *loop;
    recorder_t *stats;
    runtime_t *runtime;
    tickets_t *rows;
    user_next_t answer;
    int asked, ended, stops;
    int stops_before_end;
    int64_t iterations;
    user_end_t how;
} owner;

static user_next_t on_next(void *context)
{
    (void)context;
    owner.asked++;
    return owner.answer;
}

static void on_ended(void *context, int64_t iterations, user_end_t how)
{
    (void)context;
    owner.ended++;
    owner.stops_before_end = owner.stops;
    owner.iterations = iterations;
    owner.how = how;
}

static void on_stop_test(void *context, stop_request_t request, const char *reason)
{
    (void)context;
    assert_int_equal(request, STOP_FOR_ROWS);
    assert_contains(reason, "rows.csv");
    owner.stops++;
}

static tickets_t *on_rows(void *context, size_t index)
{
    (void)context;
    (void)index;
    return owner.rows;
}

static void open_runtime(const char *script, user_next_t answer)
{
    LOAD(script, .files = LIST("rows.csv", "n\n1\n2\n"));
    owner.loop = loop_new();
    owner.stats = recorder_new(10, false);
    owner.rows = tickets_new_local(2);
    owner.answer = answer;
    runtime_config_t config = {
        .loop = owner.loop,
        .scenario = loaded.scenario,
        .settings = loaded.settings,
        .stats = owner.stats,
        .worker_id = "test",
        .worker_count = 1,
        .hooks = {.next = on_next, .ended = on_ended, .stop_test = on_stop_test, .rows = on_rows},
    };
    owner.runtime = runtime_new(&config, NULL);
}

static int close_runtime(void **state)
{
    runtime_destroy(&owner.runtime);
    tickets_destroy(&owner.rows);
    recorder_destroy(&owner.stats);
    loop_destroy(&owner.loop);
    memset(&owner, 0, sizeof owner);
    return unload(state);
}

static user_t *start_user(int64_t iterations)
{
    return user_start(owner.runtime, &(user_spec_t){.id = 1, .iterations = iterations});
}

static void turn_until(const int *count, int wanted)
{
    while (*count < wanted)
        loop_turn(owner.loop);
}

static lua_State *script_state(void)
{
    return sandbox_state(scenario_sandbox(loaded.scenario));
}

static void assert_trail(const char *expected)
{
    lua_getglobal(script_state(), "trail");
    assert_string_equal(lua_tostring(script_state(), -1), expected);
    lua_pop(script_state(), 1);
    assert_int_equal(lua_gettop(script_state()), 0);
}

static void a_user_stopped_before_its_first_turn_runs_nothing(void **state)
{
    (void)state;
    open_runtime(TRACED(""), NEXT_ITERATE);
    user_stop(start_user(0), NEVER);
    assert_int_equal(owner.ended, 0);
    turn_until(&owner.ended, 1);
    assert_trail("");
    assert_int_equal(owner.how, USER_STOPPED);
}

static void a_user_that_moved_here_does_the_rest_of_its_loops(void **state)
{
    (void)state;
    open_runtime(TRACED("") "throng.group { users = 1, loops = 4 }", NEXT_ITERATE);
    start_user(2);
    turn_until(&owner.ended, 1);
    assert_trail("<34>");
    assert_int_equal(owner.iterations, 4);
    assert_int_equal(owner.how, USER_RETIRED);
}

static void a_later_stop_brings_the_deadline_forward(void **state)
{
    (void)state;
    open_runtime(TRACED("u:sleep(1e9); trail = 'woke'"), NEXT_ITERATE);
    user_t *user = start_user(0);
    turn_until(&owner.asked, 1);
    user_stop(user, NEVER);
    user_stop(user, clock_now());
    user_stop(user, NEVER);
    turn_until(&owner.ended, 1);
    assert_trail("<1>");
}

static void an_aborted_user_ends_later_and_without_on_stop(void **state)
{
    (void)state;
    open_runtime(TRACED("u:sleep(0); trail = 'woke'"), NEXT_HOLD);
    user_t *user = start_user(0);
    turn_until(&owner.asked, 1);
    user_iterate(user, NEVER);
    user_abort(user);
    user_stop(user, NEVER);
    assert_int_equal(owner.ended, 0);
    turn_until(&owner.ended, 1);
    assert_trail("<1");
}

static void the_test_is_stopped_before_the_last_user_is_gone(void **state)
{
    (void)state;
    open_runtime(
        "local rows = throng.csv('rows.csv', { mode = 'once', when_empty = 'stop_test' });" TRACED(
            "rows:next(u)"),
        NEXT_ITERATE);
    start_user(0);
    turn_until(&owner.ended, 1);
    assert_trail("<123>");
    assert_int_equal(owner.how, USER_OUT_OF_ROWS);
    assert_int_equal(owner.stops_before_end, 1);
}

static void users_that_remain_are_freed_without_hooks(void **state)
{
    (void)state;
    open_runtime(TRACED("u:transaction('t', function() u:sleep(1e9) end)"), NEXT_ITERATE);
    start_user(0);
    turn_until(&owner.asked, 1);
    start_user(0);
    runtime_destroy(&owner.runtime);
    assert_int_equal(owner.ended, 0);
    assert_trail("<1");
}

static void shared_values_are_taken_once_and_merged_by_key(void **state)
{
    (void)state;
    open_runtime(
        "local shared = throng.shared; "
        "throng.user { name = 'c', tasks = { function(u) trail = throng.json.encode(shared); "
        "shared.kept.n = 2; shared.dropped = nil end } }; "
        "throng.group { name = 'a', classes = 'c', phase = 'setup', users = 1, loops = 1 }; "
        "throng.group { name = 'b', classes = 'c' }",
        NEXT_ITERATE);
    runtime_merge_shared(owner.runtime, view_of("{\"kept\":{\"n\":1},\"dropped\":1,\"gone\":1}"));
    runtime_merge_shared(owner.runtime, view_of("{\"gone\":null}"));
    assert_null(runtime_take_shared(owner.runtime));
    start_user(0);
    turn_until(&owner.ended, 1);
    assert_trail("{\"dropped\":1,\"kept\":{\"n\":1}}");
    g_autofree char *taken = runtime_take_shared(owner.runtime);
    assert_contains(taken, "\"kept\":{\"n\":2}");
    assert_contains(taken, "\"dropped\":null");
    assert_null(runtime_take_shared(owner.runtime));
}

#define TEST(name) cmocka_unit_test_teardown(name, close_runtime)

int main(void)
{
    invariants_are_checked = true;
    const struct CMUnitTest tests[] = {
        TEST(a_user_stopped_before_its_first_turn_runs_nothing),
        TEST(a_user_that_moved_here_does_the_rest_of_its_loops),
        TEST(a_later_stop_brings_the_deadline_forward),
        TEST(an_aborted_user_ends_later_and_without_on_stop),
        TEST(the_test_is_stopped_before_the_last_user_is_gone),
        TEST(users_that_remain_are_freed_without_hooks),
        TEST(shared_values_are_taken_once_and_merged_by_key),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
