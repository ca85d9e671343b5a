#include "tests/support/test.h"

#include <math.h>

#include "worker/run/arrivals.h"

static int earlier_first(const void *a, const void *b)
{
    return (*(const usec_t *)a > *(const usec_t *)b) - (*(const usec_t *)a < *(const usec_t *)b);
}

static void collect(arrivals_t *arrivals, usec_t until, GArray *times)
{
    for (usec_t due; (due = arrivals_next(arrivals)) < until; arrivals_advance(arrivals))
        g_array_append_val(times, due);
    g_array_sort(times, earlier_first);
}

/* The cluster's arrivals, when `lanes` workers become `later_lanes` half way through. */
static GArray *schedule(bool poisson, double rate, usec_t length, int64_t lanes,
                        int64_t later_lanes)
{
    GArray *times = g_array_new(FALSE, FALSE, sizeof(usec_t));
    message_hatch_t order = {0};
    curve_add(&order.rate, 0, rate);
    for (int64_t lane = 0; lane < MAX(lanes, later_lanes); lane++) {
        arrivals_t *arrivals = arrivals_new(poisson, 7);
        order =
            (message_hatch_t){.rate = order.rate, .lane = lane < lanes ? lane : -1, .lanes = lanes};
        arrivals_follow(arrivals, &order);
        order.from = length / 2;
        order.lane = lane < later_lanes ? lane : -1;
        order.lanes = later_lanes;
        if (later_lanes != lanes)
            arrivals_follow(arrivals, &order);
        collect(arrivals, length, times);
        arrivals_destroy(&arrivals);
    }
    curve_clear(&order.rate);
    return times;
}

static void assert_evenly_spaced(double rate, usec_t length, int64_t lanes, int64_t later_lanes,
                                 guint count)
{
    g_autoptr(GArray) times = schedule(false, rate, length, lanes, later_lanes);
    assert_int_equal(times->len, count);
    for (guint i = 0; i < count; i++)
        assert_true(fabs((double)g_array_index(times, usec_t, i) - i / rate * SECOND) <= 1);
}

static void even_arrivals_are_the_same_on_any_number_of_workers(void **state)
{
    (void)state;
    for (int64_t lanes = 1; lanes <= 50; lanes += 7) {
        assert_evenly_spaced(0.1, 100 * SECOND, lanes, lanes, 10);
        assert_evenly_spaced(0.4, 100 * SECOND, lanes, lanes, 40);
        assert_evenly_spaced(30, 30 * SECOND, lanes, lanes, 900);
    }
    assert_evenly_spaced(50000, 2 * SECOND, 3, 3, 100000);
}

static void no_arrival_is_lost_or_doubled_when_workers_come_and_go(void **state)
{
    (void)state;
    for (int64_t lanes = 1; lanes <= 5; lanes++) {
        for (int64_t later_lanes = 1; later_lanes <= 5; later_lanes++)
            assert_evenly_spaced(37, 10 * SECOND, lanes, later_lanes, 370);
    }
}

static void poisson_arrivals_are_one_schedule_with_exponential_gaps(void **state)
{
    (void)state;
    g_autoptr(GArray) alone = schedule(true, 100, 200 * SECOND, 1, 1);
    g_autoptr(GArray) shared = schedule(true, 100, 200 * SECOND, 7, 7);
    assert_int_equal(alone->len, shared->len);
    assert_memory_equal(alone->data, shared->data, alone->len * sizeof(usec_t));
    assert_in_range(alone->len, 19500, 20500);

    guint longer_than_mean = 0;
    for (guint i = 1; i < alone->len; i++)
        longer_than_mean += g_array_index(alone, usec_t, i) - g_array_index(alone, usec_t, i - 1) >
                            10 * MILLISECOND;
    assert_true(fabs((double)longer_than_mean / alone->len - exp(-1)) < 0.015);
}

static void lanes_share_a_cycle_like_seats_whether_served_or_passed(void **state)
{
    (void)state;
    message_hatch_t order = {.lanes = 3, .cycle = 7};
    curve_add(&order.rate, 0, 700);
    for (order.lane = 0; order.lane < order.lanes; order.lane++) {
        arrivals_t *served = arrivals_new(false, 0), *passed = arrivals_new(false, 0);
        arrivals_follow(served, &order);
        arrivals_follow(passed, &order);
        g_autoptr(GArray) times = g_array_new(FALSE, FALSE, sizeof(usec_t));
        collect(served, SECOND, times);
        assert_int_equal(times->len, order.lane == 0 ? 300 : 200);
        assert_int_equal(arrivals_pass(passed, SECOND), times->len);
        assert_int_equal(arrivals_next(passed), arrivals_next(served));
        arrivals_destroy(&served);
        arrivals_destroy(&passed);
    }
    curve_clear(&order.rate);
}

static void a_trillion_overdue_arrivals_are_passed_across_a_change_of_lanes(void **state)
{
    (void)state;
    for (int poisson = 0; poisson < 2; poisson++) {
        arrivals_t *arrivals = arrivals_new(poisson, 7);
        message_hatch_t order = {.lanes = 1};
        curve_add(&order.rate, 0, 1e9);
        arrivals_follow(arrivals, &order);
        order.from = 1000 * SECOND;
        order.lanes = 2;
        arrivals_follow(arrivals, &order);
        double passed = (double)arrivals_pass(arrivals, 2000 * SECOND);
        assert_true(fabs(passed - 1.5e12) < (poisson ? 1e7 : 2000));
        assert_in_range(arrivals_next(arrivals), 2000 * SECOND, 2000 * SECOND + 1);
        arrivals_destroy(&arrivals);
        curve_clear(&order.rate);
    }
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(a_trillion_overdue_arrivals_are_passed_across_a_change_of_lanes),
        cmocka_unit_test(lanes_share_a_cycle_like_seats_whether_served_or_passed),
        cmocka_unit_test(even_arrivals_are_the_same_on_any_number_of_workers),
        cmocka_unit_test(no_arrival_is_lost_or_doubled_when_workers_come_and_go),
        cmocka_unit_test(poisson_arrivals_are_one_schedule_with_exponential_gaps),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
