#include "tests/support/test.h"

#include "worker/control/health.h"

static void dawdle(loop_timer_t *timer)
{
    (void)timer;
    g_usleep(5 * MILLISECOND);
}

static usec_t lag_after_a_slow_turn(bool was_loading)
{
    loop_t *loop = loop_new();
    loop_timer_t timer = {.fire = dawdle};
    loop_timer_start(loop, &timer, loop_now(loop));
    loop_turn(loop);
    health_reader_t reader = {0};
    threads_t threads = {.loop = loop, .prepared_at = was_loading ? clock_now() : 0};
    usec_t lag = health_read(&reader, &threads)->loop_lag;
    loop_destroy(&loop);
    return lag;
}

static void loading_a_scenario_is_not_lag(void **state)
{
    (void)state;
    assert_true(lag_after_a_slow_turn(false) >= 5 * MILLISECOND);
    assert_int_equal(lag_after_a_slow_turn(true), 0);
}

int main(void)
{
    const struct CMUnitTest tests[] = {cmocka_unit_test(loading_a_scenario_is_not_lag)};
    return cmocka_run_group_tests(tests, NULL, NULL);
}
