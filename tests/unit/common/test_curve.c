#include <setjmp.h>
#include <stdarg.h>
#include <stddef.h>
#include <stdint.h>

#include <cmocka.h>
#include <glib.h>
#include <math.h>

#include "common/base/rng.h"
#include "common/plan/curve.h"

#define LONG_UPTIME (24 * HOUR * 5000 + 7)

static curve_t ramp(usec_t start, double from, double to, usec_t length)
{
    curve_t curve = {0};
    curve_add(&curve, start, from);
    curve_add(&curve, start + length, to);
    return curve;
}

static int64_t arrivals_before(const curve_t *curve, usec_t end)
{
    int64_t count = 0;
    while (curve_time_of_area(curve, (double)count) < end)
        count++;
    return count;
}

static void an_empty_curve_stays_at_zero(G_GNUC_UNUSED void **state)
{
    curve_t curve = {0};
    assert_true(curve_level(&curve, 5) == 0 && curve_peak(&curve) == 0);
    assert_true(curve_area(&curve, 5) == 0);
    assert_int_equal(curve_seats(&curve, 5), 0);
    assert_int_equal(curve_next_seat_change(&curve, 5), NEVER);
    assert_int_equal(curve_time_of_area(&curve, 0), NEVER);
}

static void users_start_evenly_from_the_first_instant(G_GNUC_UNUSED void **state)
{
    static const struct {
        int64_t users;
        usec_t length;
    } RAMPS[] = {{10, 2 * SECOND}, {7, SECOND}, {1, HOUR}, {1000000, 7 * MINUTE}};
    for (size_t r = 0; r < G_N_ELEMENTS(RAMPS); r++) {
        int64_t users = RAMPS[r].users;
        curve_t curve = ramp(LONG_UPTIME, 0, (double)users, RAMPS[r].length);
        for (int64_t i = 0; i < users; i += 1 + users / 5000) {
            usec_t due = LONG_UPTIME + (2 * i * RAMPS[r].length + users) / (2 * users);
            assert_int_equal(curve_seats(&curve, due - 1), i);
            assert_int_equal(curve_seats(&curve, due), i + 1);
            assert_int_equal(curve_next_seat_change(&curve, due - 1), due);
        }
        assert_int_equal(curve_seats(&curve, NEVER), users);
        curve_clear(&curve);
    }
}

static void the_last_user_leaves_when_the_level_reaches_zero(G_GNUC_UNUSED void **state)
{
    curve_t curve = ramp(0, 4, 0, 4 * SECOND);
    assert_int_equal(curve_seats(&curve, SECOND - 1), 4);
    assert_int_equal(curve_seats(&curve, SECOND), 3);
    assert_int_equal(curve_next_seat_change(&curve, 3 * SECOND), 4 * SECOND);
    assert_int_equal(curve_seats(&curve, 4 * SECOND), 0);
    curve_clear(&curve);
}

static void a_rate_gives_the_exact_count_before_the_end(G_GNUC_UNUSED void **state)
{
    for (int64_t tenths = 1; tenths <= 300; tenths++) {
        double rate = (double)tenths / 10;
        usec_t end = LONG_UPTIME + 30 * SECOND;
        curve_t curves[] = {ramp(LONG_UPTIME, rate, rate, 30 * SECOND),
                            ramp(LONG_UPTIME, 0, 2 * rate, 30 * SECOND),
                            ramp(LONG_UPTIME, 2 * rate, 0, 30 * SECOND)};
        for (size_t i = 0; i < G_N_ELEMENTS(curves); i++) {
            assert_int_equal(arrivals_before(&curves[i], end), 3 * tenths);
            assert_true(curve_area(&curves[i], end) == (double)(3 * tenths));
            curve_add(&curves[i], end, 0);
            assert_int_equal(arrivals_before(&curves[i], NEVER), 3 * tenths);
            curve_clear(&curves[i]);
        }
    }
}

static void steady_arrivals_do_not_drift(G_GNUC_UNUSED void **state)
{
    curve_t slow = ramp(0, 0.4, 0.4, 0);
    curve_t fast = ramp(LONG_UPTIME, 50000, 50000, 0);
    for (int64_t k = 0; k < 100000000000; k = 3 * k + 1) {
        assert_int_equal(curve_time_of_area(&fast, (double)k), LONG_UPTIME + 20 * k);
        assert_int_equal(curve_time_of_area(&slow, (double)(k % 100000)), k % 100000 * 2500000);
    }
    assert_int_equal(curve_time_of_area(&slow, 1e30), NEVER);
    curve_clear(&slow);
    curve_clear(&fast);
}

static void an_arrival_waits_out_a_pause(G_GNUC_UNUSED void **state)
{
    curve_t curve = ramp(0, 10, 10, SECOND);
    curve_add(&curve, SECOND, 0);
    curve_add(&curve, 5 * SECOND, 0);
    curve_add(&curve, 5 * SECOND, 10);
    assert_int_equal(curve_time_of_area(&curve, 10), 5 * SECOND);
    curve_clear(&curve);
}

static curve_t random_curve(rng_t *rng, usec_t unit, double top)
{
    curve_t curve = {0};
    usec_t at = LONG_UPTIME;
    for (uint64_t count = 1 + rng_below(rng, 8); count > 0; count--) {
        double level = rng_below(rng, 4) == 0 ? 0 : rng_uniform(rng) * top;
        curve_add(&curve, at, rng_below(rng, 2) ? floor(level) : level);
        at += rng_below(rng, 4) == 0 ? 0 : unit * (usec_t)rng_below(rng, 40);
    }
    return curve;
}

static void seat_changes_match_a_scan_of_every_microsecond(G_GNUC_UNUSED void **state)
{
    for (uint64_t seed = 0; seed < 500; seed++) {
        rng_t rng = rng_seeded(seed, 0);
        curve_t curve = random_curve(&rng, 1, seed % 2 ? 6 : 200);
        usec_t next_change = NEVER;
        for (usec_t at = LONG_UPTIME + 330; at > LONG_UPTIME - 3; at--) {
            int64_t seats = curve_seats(&curve, at);
            if (seats != curve_seats(&curve, at + 1))
                next_change = at + 1;
            assert_int_equal(curve_next_seat_change(&curve, at), next_change);
            assert_true(seats >= 0 && seats <= ceil(curve_peak(&curve)));
        }
        curve_clear(&curve);
    }
}

static void seats_and_arrivals_follow_the_level(G_GNUC_UNUSED void **state)
{
    for (uint64_t seed = 0; seed < 200; seed++) {
        rng_t rng = rng_seeded(seed, 1);
        curve_t curve = random_curve(&rng, 100 * MILLISECOND, 50);
        double area = 0;
        for (usec_t at = LONG_UPTIME; at < LONG_UPTIME + 30 * SECOND; at += 100 * MILLISECOND) {
            assert_true(fabs(curve_area(&curve, at) - area) < 1e-6);
            double level = curve_level(&curve, at + 50 * MILLISECOND);
            double seats = (double)curve_seats(&curve, at + 50 * MILLISECOND);
            assert_true(seats > level - 1e-3 && seats < level + 1.001);
            area += level / 10;
        }
        for (int k = 0; k < area - 1; k++) {
            usec_t due = curve_time_of_area(&curve, k);
            assert_true(curve_area(&curve, due - 1) <= k && curve_area(&curve, due + 9) >= k);
        }
        curve_clear(&curve);
    }
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(an_empty_curve_stays_at_zero),
        cmocka_unit_test(users_start_evenly_from_the_first_instant),
        cmocka_unit_test(the_last_user_leaves_when_the_level_reaches_zero),
        cmocka_unit_test(a_rate_gives_the_exact_count_before_the_end),
        cmocka_unit_test(steady_arrivals_do_not_drift),
        cmocka_unit_test(an_arrival_waits_out_a_pause),
        cmocka_unit_test(seat_changes_match_a_scan_of_every_microsecond),
        cmocka_unit_test(seats_and_arrivals_follow_the_level),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
