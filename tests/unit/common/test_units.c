#include <setjmp.h>
#include <stdarg.h>
#include <stddef.h>

#include <cmocka.h>

#include "common/base/units.h"

static void durations_are_seconds_or_have_units(void **state G_GNUC_UNUSED)
{
    static const struct {
        const char *text;
        usec_t value;
    } cases[] = {
        {"90", 90 * SECOND},   {"0.5", SECOND / 2},    {".5s", SECOND / 2},
        {"250ms", SECOND / 4}, {"1h30m", 90 * MINUTE}, {" 1H 30M ", 90 * MINUTE},
        {"5 s", 5 * SECOND},   {"1m0.5s", 60500000},   {"0", 0},
        {"1e-05", 10},         {"2d", 48 * HOUR},      {"7us", 7},
    };
    for (size_t i = 0; i < G_N_ELEMENTS(cases); i++) {
        usec_t duration = -1;
        assert_true(units_parse_duration(cases[i].text, &duration, NULL));
        assert_int_equal(duration, cases[i].value);
    }
}

static void unclear_durations_are_refused(void **state G_GNUC_UNUSED)
{
    static const char *const cases[] = {"",    "s",   "-1",   "1h30",  "30m1h", "1s1s",  "1,5",
                                        "nan", "inf", "0x10", "1e999", "5x",    "1.2.3", "99999d"};
    for (size_t i = 0; i < G_N_ELEMENTS(cases); i++) {
        g_autoptr(GError) error = NULL;
        usec_t duration = 7;
        assert_false(units_parse_duration(cases[i], &duration, &error));
        assert_non_null(strstr(error->message, cases[i]));
        assert_int_equal(duration, 7);
    }
}

static void rates_are_converted_to_seconds(void **state G_GNUC_UNUSED)
{
    static const char *const fifty[] = {"50", "50/s", "3000/m", "180000/h", "50.0 / S"};
    static const char *const bad[] = {"", "/s", "50/", "50/x", "50/ms", "-5", "50s", "5/s/s"};
    double rate;
    for (size_t i = 0; i < G_N_ELEMENTS(fifty); i++) {
        assert_true(units_parse_rate(fifty[i], &rate, NULL));
        assert_float_equal(rate, 50, 1e-9);
    }
    for (size_t i = 0; i < G_N_ELEMENTS(bad); i++)
        assert_false(units_parse_rate(bad[i], &rate, NULL));
}

static void printed_durations_read_back(void **state G_GNUC_UNUSED)
{
    assert_string_equal(units_duration(0).text, "0s");
    assert_string_equal(units_duration(250 * MILLISECOND).text, "250ms");
    assert_string_equal(units_duration(1500 * MILLISECOND).text, "1.5s");
    assert_string_equal(units_duration(90 * MINUTE).text, "1h30m");
    assert_string_equal(units_duration(MINUTE - 1).text, "1m");
    g_autoptr(GRand) random = g_rand_new_with_seed(1);
    for (int i = 0; i < 10000; i++) {
        usec_t written = (g_rand_int(random) >> g_rand_int_range(random, 0, 32)) * MILLISECOND;
        usec_t read;
        assert_true(units_parse_duration(units_duration(written).text, &read, NULL));
        assert_int_equal(read, written);
    }
}

static void counts_and_sizes_are_easy_to_read(void **state G_GNUC_UNUSED)
{
    assert_string_equal(units_count(999).text, "999");
    assert_string_equal(units_count(1234567).text, "1,234,567");
    assert_string_equal(units_count(-123456).text, "-123,456");
    assert_string_equal(units_count(INT64_MIN).text, "-9,223,372,036,854,775,808");
    assert_string_equal(units_bytes(999).text, "999 B");
    assert_string_equal(units_bytes(4200000).text, "4.2 MB");
    assert_string_equal(units_bytes(999999).text, "1.0 MB");
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(durations_are_seconds_or_have_units),
        cmocka_unit_test(unclear_durations_are_refused),
        cmocka_unit_test(rates_are_converted_to_seconds),
        cmocka_unit_test(printed_durations_read_back),
        cmocka_unit_test(counts_and_sizes_are_easy_to_read),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
