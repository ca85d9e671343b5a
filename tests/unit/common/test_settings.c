#include <setjmp.h>
#include <stdarg.h>
#include <stddef.h>

#include <cmocka.h>

#include "common/plan/settings.h"

#define GIVEN(...) ((char *const[]){__VA_ARGS__, NULL})

static int create(void **state)
{
    *state = settings_new();
    return 0;
}

static int destroy(void **state)
{
    settings_destroy((settings_t **)state);
    return 0;
}

static void assert_given(const settings_t *settings, const char *expected)
{
    g_auto(GStrv) given = settings_given(settings);
    g_autofree char *joined = g_strjoinv(" ", given);
    assert_string_equal(joined, expected);
}

static void defaults_leave_the_plan_alone(void **state)
{
    const settings_t *settings = *state;
    assert_null(settings->host);
    assert_int_equal(settings->users, SETTING_UNSET);
    assert_int_equal(settings->run_time, SETTING_UNSET);
    assert_int_equal(settings->stop_timeout, 10 * SECOND);
    assert_int_equal(settings->timeout, 30 * SECOND);
    assert_int_equal(settings->max_names, 1000);
    assert_given(settings, "");
}

static void what_was_given_rebuilds_the_settings(void **state)
{
    assert_true(settings_apply(*state, GIVEN("ramp-up=5s", "users=3", "env=A=b=c"), NULL));
    assert_true(settings_apply(*state, GIVEN("hatch-rate=0.5", "users=7", "engine=CURL"), NULL));
    assert_given(*state, "env=A=b=c spawn-rate=0.5 users=7 engine=CURL");

    g_auto(GStrv) given = settings_given(*state);
    settings_t *copy = settings_new();
    assert_true(settings_apply(copy, given, NULL));
    assert_int_equal(copy->users, 7);
    assert_int_equal(copy->ramp_up, SETTING_UNSET);
    assert_float_equal(copy->spawn_rate, 0.5, 0);
    assert_int_equal(copy->engine, ENGINE_CURL);
    assert_string_equal(copy->env->pdata[0], "A=b=c");
    settings_destroy(&copy);
}

static void later_tags_replace_but_thresholds_add(void **state)
{
    const settings_t *settings = *state;
    assert_true(settings_apply(*state, GIVEN("tags=old", "threshold=p95<1s"), NULL));
    assert_true(settings_apply(*state, GIVEN("tags=a, b", "tags=c", "threshold=rps>1"), NULL));
    assert_int_equal(settings->tags->len, 3);
    assert_string_equal(settings->tags->pdata[0], "a");
    assert_int_equal(settings->thresholds->len, 2);
}

static void the_two_paces_exclude_each_other(void **state)
{
    assert_false(settings_apply(*state, GIVEN("hatch-rate=1", "ramp-up=1"), NULL));
    assert_given(*state, "");
}

static void a_bad_value_changes_nothing(void **state)
{
    static const char *const cases[][2] = {
        {"users", "0"},         {"users", "1.5"},           {"users", "99999999999999999999"},
        {"users", ""},          {"spawn-rate", "0"},        {"run-time", "0"},
        {"rate", "fast"},       {"engine", "wrk"},          {"reset-stats", "maybe"},
        {"env", "s3cret"},      {"env", "=s3cret"},         {"tags", ","},
        {"host", "127.0.0.1"},  {"host", "ftp://a"},        {"host", "http://"},
        {"host", "http://a b"}, {"host", "http://a:99999"}, {"host", "http://u:s3cret@a/?q"},
        {"nothing", "1"},
    };
    for (size_t i = 0; i < G_N_ELEMENTS(cases); i++) {
        g_autoptr(GError) error = NULL;
        assert_false(settings_set(*state, cases[i][0], cases[i][1], &error));
        assert_non_null(strstr(error->message, cases[i][0]));
        assert_null(strstr(error->message, "s3cret"));
    }
    defaults_leave_the_plan_alone(state);
}

int main(void)
{
#define TEST(name) cmocka_unit_test_setup_teardown(name, create, destroy)
    const struct CMUnitTest tests[] = {
        TEST(defaults_leave_the_plan_alone),         TEST(what_was_given_rebuilds_the_settings),
        TEST(later_tags_replace_but_thresholds_add), TEST(the_two_paces_exclude_each_other),
        TEST(a_bad_value_changes_nothing),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
