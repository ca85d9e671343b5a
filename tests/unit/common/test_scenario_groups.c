#include <math.h>

#include "tests/support/scenario_fixture.h"

#define GROUP(keys) ONE_CLASS "throng.group { name = 'g', " keys " };"
#define TWO_GROUPS GROUP("users = 2, duration = 60") "throng.group { name = 'h', users = 3 };"
#define STAGES                                                                                     \
    "stages = { { users = 10, over = 5 }, { users = 40, over = 2 }, { users = 0, over = 3 } }"
#define FIXED "throng.user { name = 'a', fixed_count = 3, tasks = tasks };"

static void assert_curve(const plan_group_t *group, const char *expected)
{
    g_autoptr(GString) text = g_string_new(NULL);
    for (size_t i = 0; i < group->curve.count; i++)
        g_string_append_printf(text, "(%g,%g)", clock_seconds(group->curve.points[i].at),
                               group->curve.points[i].level);
    assert_string_equal(text->str, expected);
}

static void test_with_no_groups_the_options_drive_every_class(void **state)
{
    (void)state;
    const plan_t *plan = LOAD(ONE_CLASS "throng.user { name = 'b', tasks = tasks }");
    assert_string_equal(plan->groups->name, "main");
    assert_true(plan->groups->class_count == 2 && plan->groups->number == 1 &&
                plan->groups->same_user);
    assert_curve(plan->groups, "(0,0)(1,1)");
    assert_true(plan_duration(plan) == NEVER);

    plan = LOAD(ONE_CLASS, .options = LIST("users=10", "spawn-rate=0.5", "run-time=1m"));
    assert_curve(plan->groups, "(0,0)(20,10)");
    assert_true(plan->groups->spawn_rate == 0.5 && plan->groups->duration == MINUTE);
    assert_true(plan->run_time == MINUTE && plan_duration(plan) == MINUTE);

    assert_true(LOAD(ONE_CLASS, .options = LIST("users=10", "ramp-up=4"))->groups->spawn_rate ==
                2.5);
    assert_true(isinf(LOAD(ONE_CLASS, .options = LIST("ramp-up=0"))->groups->spawn_rate));
}

static void test_the_rate_option_makes_users_the_cap(void **state)
{
    (void)state;
    const plan_group_t *group = LOAD(ONE_CLASS, .options = LIST("rate=120/m"))->groups;
    assert_true(group->open && !group->poisson && group->users == 10000);
    assert_curve(group, "(0,2)");
    group = LOAD(ONE_CLASS, .options = LIST("rate=50", "users=7", "ramp-up=10"))->groups;
    assert_int_equal(group->users, 7);
    assert_curve(group, "(0,0)(10,50)");
    REFUSE("--spawn-rate does not apply", ONE_CLASS, .options = LIST("rate=5", "spawn-rate=1"));
}

static void test_a_declared_group_keeps_its_keys(void **state)
{
    (void)state;
    const plan_group_t *group =
        LOAD(GROUP("users = 500, ramp_up = '1m', delay = 5, duration = '10m',"
                   "loops = 2, iterations = 9, on_error = 'stop_test_now', same_user = false"))
            ->groups;
    assert_curve(group, "(0,0)(60,500)");
    assert_true(group->delay == 5 * SECOND && group->duration == 10 * MINUTE);
    assert_true(group->loops == 2 && group->iterations == 9 && !group->same_user);
    assert_int_equal(group->on_error, ON_ERROR_STOP_TEST_NOW);

    group = LOAD(GROUP("users = 5"))->groups;
    assert_true(isinf(group->spawn_rate) && curve_seats(&group->curve, 0) == 5);

    group = LOAD(GROUP("rate = '30/m', max_users = 4, arrivals = 'poisson'"))->groups;
    assert_true(group->open && group->poisson && group->users == 4);
    assert_curve(group, "(0,0.5)");
}

static void test_stages_start_from_zero_and_bound_the_duration(void **state)
{
    (void)state;
    const plan_group_t *group = LOAD(GROUP(STAGES ", duration = 60"))->groups;
    assert_curve(group, "(0,0)(5,10)(7,40)(10,0)");
    assert_true(group->staged && group->duration == 10 * SECOND);
    assert_true(group->users == 40 && group->spawn_rate == 15);
    assert_true(LOAD(GROUP(STAGES), .options = LIST("run-time=4"))->groups->duration == 4 * SECOND);

    group =
        LOAD(GROUP("stages = { { rate = '9/s', over = 0 }, { rate = 9, over = '1m' } }"))->groups;
    assert_true(group->open && group->users == 10000);
    assert_curve(group, "(0,0)(0,9)(60,9)");
}

static void test_options_override_a_lone_or_named_group(void **state)
{
    (void)state;
    assert_curve(LOAD(GROUP("users = 2, ramp_up = 8"), .options = LIST("users=4"))->groups,
                 "(0,0)(8,4)");
    assert_curve(LOAD(GROUP("users = 2, ramp_up = 8"), .options = LIST("spawn-rate=1"))->groups,
                 "(0,0)(2,2)");

    const plan_group_t *group = LOAD(GROUP(STAGES), .options = LIST("users=3"))->groups;
    assert_true(!group->staged && group->users == 3 && group->duration == 10 * SECOND);
    group = LOAD(GROUP("users = 3, loops = 2"), .options = LIST("rate=1"))->groups;
    assert_true(group->open && group->loops == 0 && group->iterations == 6);
    group = LOAD(GROUP("loops = 2"), .options = LIST("iterations=50"))->groups;
    assert_true(group->loops == 0 && group->iterations == 50);

    const plan_t *plan = LOAD(TWO_GROUPS, .options = LIST("group=h", "users=9", "run-time=2m"));
    assert_true(plan->groups[0].users == 2 && plan->groups[0].duration == MINUTE);
    assert_true(plan->groups[1].users == 9 && plan->groups[1].duration == 2 * MINUTE);
    plan = LOAD(TWO_GROUPS, .options = LIST("run-time=2m"));
    assert_true(plan->groups[1].duration == NEVER && plan_duration(plan) == 2 * MINUTE);

    REFUSE("several groups (g, h)", TWO_GROUPS, .options = LIST("users=9"));
    REFUSE("no group \"x\"; it has g, h", TWO_GROUPS, .options = LIST("group=x"));
    REFUSE("does not apply to stages", GROUP(STAGES), .options = LIST("ramp-up=1"));
    REFUSE("nothing to measure", GROUP("duration = 9"), .options = LIST("warm-up=9"));
    REFUSE("before its delay", GROUP("delay = 9"), .options = LIST("run-time=5"));
}

static void test_fixed_counts_bound_a_group(void **state)
{
    (void)state;
    assert_int_equal(LOAD(FIXED, .options = LIST("users=10"))->groups->users, 3);
    assert_int_equal(LOAD(FIXED "throng.group {}")->groups->users, 3);
    assert_int_equal(LOAD(FIXED "throng.group { " STAGES " }")->groups->users, 3);
    assert_int_equal(
        LOAD(FIXED "throng.user { tasks = tasks }", .options = LIST("users=10"))->groups->users,
        10);
    REFUSE("has a fixed_count", FIXED, .options = LIST("rate=1"));
}

static void test_phases_order_and_number_the_groups(void **state)
{
    (void)state;
    const plan_t *plan =
        LOAD(GROUP("phase = 'setup', classes = 'a'") "throng.user { tasks = tasks }");
    assert_true(plan->groups[0].loops == 1 && plan->groups[0].number == 1);
    assert_true(plan->groups[1].phase == PHASE_MAIN && plan->groups[1].number == 1);
    assert_true(plan->groups[1].class_count == 1 && plan->groups[1].classes[0] == 1);

    plan = LOAD(GROUP(
        "phase = 'setup', classes = 'a', duration = 1") "throng.group { name = 'b', classes = 'a', "
                                                        "delay = 2, duration = 10, depends_on = "
                                                        "'g' };"
                                                        "throng.group { name = 'c', classes = 'a', "
                                                        "duration = 5, depends_on = 'b' };"
                                                        "throng.group { name = 'd', classes = 'a', "
                                                        "duration = 15 };"
                                                        "throng.group { name = 'e', classes = 'a', "
                                                        "phase = 'teardown', duration = 3 }");
    assert_int_equal(plan->groups[3].number, 3);
    assert_int_equal(plan_duration(plan), 21 * SECOND);
}

static void test_bad_groups_name_the_place_and_cause(void **state)
{
    (void)state;
    static const char *const cases[][2] = {
        {GROUP("delay = -1"), "test.lua:1: group \"g\": delay cannot be negative"},
        {GROUP("delay = '-5s'"), "delay cannot be negative"},
        {GROUP("duration = 0"), "duration must be longer than zero"},
        {GROUP("duration = math.huge"), "at most a year"},
        {GROUP("users = 0"), "users must be a whole number from 1 to 10,000,000, not 0"},
        {GROUP("users = 1, rate = 1"), "both users and rate"},
        {GROUP("rate = 0"), "rate must be above 0"},
        {GROUP("rate = 'fast'"), "rate must be a rate such as"},
        {GROUP("rate = 1, loops = 1"), "loops is for users"},
        {GROUP("max_users = 1"), "for a group with a rate"},
        {GROUP("ramp_up = 1, spawn_rate = 1"), "both ramp_up and spawn_rate"},
        {GROUP("spawn_rate = 0"), "spawn_rate must be above 0"},
        {GROUP("users = 1e6, spawn_rate = 0.001"), "over a year"},
        {GROUP("shape = f, " STAGES), "both stages and shape"},
        {GROUP("rampup = 1"), "did you mean \"ramp_up\"?"},
        {GROUP("on_error = 'stop_tests'"), "did you mean \"stop_test\"?"},
        {GROUP("classes = { 'b' }"), "unknown class \"b\""},
        {GROUP("classes = { 'a', 'a' }"), "listed twice"},
        {GROUP("classes = {}"), "at least one class"},
        {GROUP("phase = 'setup'"), "at least one class"},
        {GROUP("phase = 'setup', classes = 'a'"), "none for the main phase"},
        {GROUP("") "throng.group { name = 'g' }", "duplicate name"},
        {GROUP("stages = {}"), "stages is empty"},
        {GROUP("stages = { { users = 1 } }"), "stage 1: over is missing"},
        {GROUP("stages = { { over = 1 } }"), "users or rate is missing"},
        {GROUP("stages = { { users = 1, over = 0 } }"), "add up to more than zero"},
        {GROUP("stages = { { users = 0, over = 1 } }"), "never rise above 0"},
        {GROUP("stages = { { users = 1, over = 1 }, { rate = 1, over = 1 } }"),
         "stage 2: stages move either"},
        {GROUP("") "throng.group { name = 'h', depends_on = 'g' }", "\"g\", which never ends"},
        {GROUP("classes = 'a'") "throng.group { phase = 'setup', classes = 'a', depends_on = 'g' }",
         "runs later"},
        {GROUP("classes = 'a'") "throng.group { phase = 'teardown', classes = 'a', rate = 1 }",
         "needs a duration"},
    };
    for (size_t i = 0; i < G_N_ELEMENTS(cases); i++)
        REFUSE(cases[i][1], cases[i][0]);
}

static void test_ten_thousand_groups_form_a_chain(void **state)
{
    (void)state;
    const plan_t *plan =
        LOAD(ONE_CLASS "for i = 1, 10000 do throng.group { name = 'g' .. i,"
                       "users = i, duration = 1, depends_on = i > 1 and 'g' .. i - 1 or nil } end");
    assert_int_equal(plan_duration(plan), 10000 * SECOND);
    assert_int_equal(plan_most_users(plan), 10000);
}

static void test_groups_that_follow_each_other_share_ids(void **state)
{
    (void)state;
#define G                                                                                          \
    ONE_CLASS "local function g(name, users, ...) throng.group { name = name, users = users, "     \
              "loops = 1, depends_on = { ... } } end;"
    assert_int_equal(plan_most_users(LOAD(G "g('a', 3) g('b', 4)")), 7);
    assert_int_equal(plan_most_users(LOAD(G "g('a', 9) g('b', 1, 'a') g('c', 9, 'b')")), 9);
    assert_int_equal(
        plan_most_users(LOAD(G "g('a', 100) g('b', 10, 'a') g('c', 10, 'a') g('d', 90, 'b')")),
        100);
    assert_int_equal(
        plan_most_users(
            LOAD(G "g('a', 1) g('b', 5, 'a') g('c', 6, 'a') g('d', 2, 'b', 'c') g('e', 1)")),
        12);
}

static void test_data_is_checked_before_any_load(void **state)
{
    (void)state;
    const char *const *files =
        LIST("../a.csv", "n\n1\n2\n", "ragged.csv", "a,b\n1,2\n3\n", "bare.csv", "x\n1|2\n");
    const char *per_user = ONE_CLASS "\nthrong.csv('../a.csv', { mode = 'per_user' })";
    assert_int_equal(LOAD(per_user, .files = files, .options = LIST("users=2"))->data->mode,
                     DATA_PER_USER);
    REFUSE("test.lua:2: too few rows for per_user: ../a.csv has 2 rows, and 3 users", per_user,
           .files = files, .options = LIST("users=3"));
    REFUSE("max_users", per_user, .files = files, .options = LIST("rate=1"));

    const plan_data_t *data =
        LOAD(ONE_CLASS "throng.csv('bare.csv', { delimiter = '|', skip = 1,"
                       "columns = { 'p', 'q' }, mode = 'once', when_empty = 'stop_test' })",
             .files = files)
            ->data;
    assert_true(data->stops_test && table_row_count(data->table) == 1);
    assert_string_equal(table_column_name(data->table, 1), "q");

    REFUSE("ragged.csv:3: ", ONE_CLASS "throng.csv('ragged.csv')", .files = files);
    REFUSE("test.lua:1: throng.csv: none.csv", "throng.csv('none.csv')");
    REFUSE("the path must be a string", "throng.csv { 'a.csv' }");
    REFUSE("did you mean \"per_user\"?", "throng.csv('a', { mode = 'peruser' })");
    REFUSE("one character", "throng.csv('a', { delimiter = 'tab' })");
    REFUSE("already handed out", "for _ = 1, 2 do throng.csv('../a.csv', { mode = 'once' }) end",
           .files = files);
}

static void test_thresholds_come_from_the_scenario_then_the_options(void **state)
{
    (void)state;
    const plan_t *plan = LOAD(ONE_CLASS "throng.threshold 'rps > 1';"
                                        "throng.threshold { 'p95 < 300ms', 'max < 1s', request = "
                                        "'/x', group = 'main', window = '10s', abort = true }",
                              .options = LIST("threshold=count > 5"));
    assert_int_equal(plan->threshold_count, 4);
    assert_string_equal(plan->thresholds[2].filter.names[SCOPE_REQUEST], "/x");
    assert_true(plan->thresholds[2].window == 10 * SECOND && plan->thresholds[2].abort);
    assert_int_equal(plan->thresholds[3].measure, MEASURE_COUNT);

    REFUSE("test.lua:1: throng.threshold: ", "throng.threshold { 'p95 is low' }");
    REFUSE("expression is missing", "throng.threshold { request = '/' }");
    REFUSE("did you mean \"request\"?", "throng.threshold { 'rps > 1', requests = '/' }");
    REFUSE("test.lua:1: threshold \"rps > 1\": unknown group \"mian\"; did you mean \"main\"?",
           ONE_CLASS "throng.threshold { 'rps > 1', group = 'mian' }");
    REFUSE("unknown step \"pya\"; did you mean \"pay\"?",
           "throng.user { steps = { { name = 'pay', run = f } } }; "
           "throng.threshold { 'p95 < 1s', step = 'pya' }");
    REFUSE("--threshold: ", ONE_CLASS, .options = LIST("threshold=rps > 1, group=x"));
}

static void test_a_shape_is_asked_and_checked(void **state)
{
    (void)state;
    const plan_group_t *group =
        LOAD(GROUP("shape = function(t) return unpack(({ { 2.6 }, { 4, 0.5 },"
                   "{}, { -1 }, { 1, 0 }, { 'x' } })[t]) end"))
            ->groups;
    assert_true(group->users == 0 && group->curve.count == 0);
    scenario_shape_t shape;
    assert_true(scenario_shape(loaded.scenario, group, SECOND, &shape, NULL));
    assert_true(!shape.ended && shape.users == 3 && isinf(shape.spawn_rate));
    assert_true(scenario_shape(loaded.scenario, group, 2 * SECOND, &shape, NULL));
    assert_true(shape.users == 4 && shape.spawn_rate == 0.5);
    assert_true(scenario_shape(loaded.scenario, group, 3 * SECOND, &shape, NULL) && shape.ended);
    for (usec_t at = 4 * SECOND; at <= 7 * SECOND; at += SECOND) {
        g_autoptr(GError) error = NULL;
        assert_false(scenario_shape(loaded.scenario, group, at, &shape, &error));
        assert_contains(error->message, "test.lua:1: ");
    }
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(test_with_no_groups_the_options_drive_every_class),
        cmocka_unit_test(test_the_rate_option_makes_users_the_cap),
        cmocka_unit_test(test_a_declared_group_keeps_its_keys),
        cmocka_unit_test(test_stages_start_from_zero_and_bound_the_duration),
        cmocka_unit_test(test_options_override_a_lone_or_named_group),
        cmocka_unit_test(test_fixed_counts_bound_a_group),
        cmocka_unit_test(test_phases_order_and_number_the_groups),
        cmocka_unit_test(test_bad_groups_name_the_place_and_cause),
        cmocka_unit_test(test_ten_thousand_groups_form_a_chain),
        cmocka_unit_test(test_groups_that_follow_each_other_share_ids),
        cmocka_unit_test(test_data_is_checked_before_any_load),
        cmocka_unit_test(test_thresholds_come_from_the_scenario_then_the_options),
        cmocka_unit_test(test_a_shape_is_asked_and_checked),
    };
    return cmocka_run_group_tests(tests, NULL, unload);
}
