#include "tests/support/test.h"

#include "worker/loop/timers.h"

enum { TIMERS = 200 };

/* The reference is a plain list of when each timer is due and when it was set. */
static void timers_fire_by_time_then_by_order_of_setting(void **state)
{
    (void)state;
    loop_timer_t timer[TIMERS] = {0};
    struct {
        usec_t at;
        int set_at;
    } due[TIMERS];
    for (int i = 0; i < TIMERS; i++)
        due[i].at = NEVER;
    timers_t timers = {0};
    rng_t rng = {1};
    for (int step = 0; step < 50000; step++) {
        size_t chosen = rng_below(&rng, TIMERS), first = 0;
        if (rng_below(&rng, 4) > 0) {
            due[chosen].at = (usec_t)rng_below(&rng, 50);
            due[chosen].set_at = step;
            timers_set(&timers, &timer[chosen], due[chosen].at);
        } else {
            due[chosen].at = NEVER;
            timers_remove(&timers, &timer[chosen]);
        }
        for (size_t i = 1; i < TIMERS; i++) {
            if (due[i].at < due[first].at || (due[i].at != NEVER && due[i].at == due[first].at &&
                                              due[i].set_at < due[first].set_at))
                first = i;
        }
        assert_int_equal(timers_first(&timers), due[first].at);
        if (due[first].at != NEVER && step % 5 == 0) {
            assert_ptr_equal(timers_pop(&timers), &timer[first]);
            due[first].at = NEVER;
        }
    }
    timers_clear(&timers);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(timers_fire_by_time_then_by_order_of_setting)};
    return cmocka_run_group_tests(tests, NULL, NULL);
}
