#include "tests/support/scenario_fixture.h"

#define PEM(text) "-----BEGIN " text
#define USER(keys) "throng.user { name = 'a', tasks = tasks, " keys " }"
#define STEPS(list) "throng.user { name = 'a', steps = { " list " } }"
#define TAGGED                                                                                     \
    "throng.user { name = 'a', tasks = { { name = 'read', tags = 'read', run = f },"               \
    "  { name = 'slow', tags = { 'read', 'slow' }, run = f }, { name = 'bare', run = f } } };"     \
    "throng.user { name = 'b', tags = { 'write' }, steps = { { name = 's', run = f } } };"

static void test_a_class_has_defaults(void **state)
{
    (void)state;
    const plan_class_t *class = LOAD("throng.user { tasks = { f, f } }")->classes;
    assert_string_equal(class->name, "user");
    assert_string_equal(class->where, "test.lua:1");
    assert_true(class->share.weight == 1 && class->share.fixed_count == 0);
    assert_null(class->host);
    assert_int_equal(class->wait.kind, WAIT_NONE);
    assert_int_equal(class->on_start, PLAN_NO_FUNCTION);
    assert_string_equal(class->tasks[1].name, "task 2");
    assert_int_not_equal(class->tasks[1].run, PLAN_NO_FUNCTION);
    assert_true(class->http.keep_alive && !class->http.insecure && class->http.pool_size == 0);
}

static void test_waits_take_numbers_and_units(void **state)
{
    (void)state;
    plan_wait_t wait = LOAD(USER("wait = 0.25"))->classes->wait;
    assert_true(wait.kind == WAIT_BETWEEN && wait.min == 250000 && wait.max == 250000);
    wait = LOAD(USER("wait = throng.between('100ms', 2)"))->classes->wait;
    assert_true(wait.kind == WAIT_BETWEEN && wait.min == 100000 && wait.max == 2 * SECOND);
    wait = LOAD(USER("wait = throng.pacing('1m')"))->classes->wait;
    assert_true(wait.kind == WAIT_PACING && wait.min == MINUTE);
    assert_int_equal(LOAD(USER("wait = f"))->classes->wait.kind, WAIT_FUNCTION);
}

static void test_the_host_option_overrides_a_class(void **state)
{
    (void)state;
    assert_string_equal(LOAD(USER("host = 'http://localhost:1'"))->classes->host,
                        "http://localhost:1");
    const plan_t *plan =
        LOAD(USER("host = 'http://localhost:1'"), .options = LIST("host=http://localhost:2"));
    assert_string_equal(plan->classes->host, "http://localhost:2");
}

static void test_bad_classes_name_the_place_and_cause(void **state)
{
    (void)state;
    static const char *const cases[][2] = {
        {"", "test.lua: the scenario declares no class"},
        {"\n\n" USER("wieght = 1"),
         "test.lua:3: class \"a\": unknown key \"wieght\"; did you mean \"weight\"?"},
        {USER("zzzzzz = 1"), "the keys are name, weight"},
        {USER("'stray'"), "\"stray\" has no key"},
        {USER("weight = 0/0"), "weight must be a number above 0, up to a billion, not NaN"},
        {USER("weight = -1"), "not -1"},
        {USER("weight = '2'"), "convert it with tonumber()"},
        {USER("fixed_count = 1.5"), "fixed_count must be a whole number"},
        {USER("wait = -1"), "wait cannot be negative"},
        {USER("wait = 'soon'"), "not \"soon\""},
        {USER("wait = { 1, 2 }"), "throng.between(a, b)"},
        {USER("wait = throng.between(3, 1)"), "test.lua:1: throng.between: the shortest"},
        {USER("wait = throng.between(1)"), "not nil"},
        {USER("wait = throng.pacing(0)"), "longer than zero"},
        {USER("on_start = 1"), "on_start must be a function, not 1"},
        {USER("host = 'localhost'"), "host: the URL must start with http://"},
        {USER("parallel = true"), "parallel is for steps"},
        {USER("steps = {}"), "both tasks and steps"},
        {"throng.user 'a'", "expected a table, not \"a\""},
        {"throng:user {}", "too many arguments"},
        {"throng.usr {}", "test.lua:1: there is no throng.usr; did you mean \"user\"?"},
        {"throng.user { name = 'a' }", "nothing to run"},
        {"throng.user { name = 'a\\n', tasks = tasks }", "must be printable"},
        {"throng.user { tasks = {} }", "tasks is empty"},
        {"throng.user { tasks = f }", "tasks must be a list"},
        {"throng.user { tasks = { f, nil, f } }", "no nil in it"},
        {"throng.user { tasks = { view = f } }", "has the key \"view\""},
        {"throng.user { tasks = { 5 } }", "task 1: expected a table, not 5"},
        {"throng.user { tasks = { { name = 'x' } } }", "task \"x\": run is missing"},
        {"throng.user { tasks = {\n{ tag = 'x', run = function() end } } }",
         "test.lua:2: class \"user\", task 1: unknown key \"tag\"; did you mean \"tags\"?"},
        {"throng.user { tasks = { { name = 'x', run = f }, { name = 'x', run = f } } }",
         "duplicate name"},
        {ONE_CLASS "\n" ONE_CLASS,
         "test.lua:2: class \"a\": duplicate name: there is already a class \"a\" at test.lua:1"},
        {"pcall(throng.user, { name = 'b' });" ONE_CLASS, "class \"b\": nothing to run"},
        {"for i = 1, 1001 do throng.user { name = 'c' .. i, tasks = tasks } end", "limit is 1000"},
        {"throng.counter('x'); throng.timer('x')", "both a counter and a timer"},
        {"throng.counter('x'):add(1)", ":add() is for a running user"},
        {"throng.matches('a', 'a')", "test.lua:1: throng.matches is for a running user"},
        {"throng.timer()", "name must be a string, not nil"},
    };
    for (size_t i = 0; i < G_N_ELEMENTS(cases); i++)
        REFUSE(cases[i][1], cases[i][0]);
}

static void test_http_options_reach_the_plan(void **state)
{
    (void)state;
    const plan_http_t *http =
        &LOAD(USER("http = { version = '2', connections = 8, keep_alive = false,"
                   "insecure = true, proxy = 'http://localhost:3128', ca_file = 'ca.pem',"
                   "resolve = { ['Shop.Test:443'] = { '127.0.0.1', '::1' }, other = '127.0.0.2' },"
                   "source_addresses = { '127.0.0.3' } }"),
              .files = LIST("ca.pem", PEM("CA")))
             ->classes->http;
    assert_true(http->version == HTTP_VERSION_2 && http->pool_size == 8);
    assert_true(!http->keep_alive && http->insecure);
    assert_string_equal(http->proxy, "http://localhost:3128");
    assert_ptr_equal(http->ca, bundle_find(loaded.bundle, "ca.pem"));
    assert_string_equal(((char **)g_hash_table_lookup(http->resolve, "shop.test:443"))[1], "::1");
    assert_string_equal(((char **)g_hash_table_lookup(http->resolve, "other"))[0], "127.0.0.2");
    assert_string_equal(http->source_addresses[0], "127.0.0.3");
}

static void test_client_certificates_take_a_path_a_list_or_a_pattern(void **state)
{
    (void)state;
    const char *const *files =
        LIST("1.pem", PEM("1"), "2.pem", PEM("2"), "1.key", PEM("k1"), "2.key", PEM("k2"));
    const plan_http_t *http =
        &LOAD(USER("http = { client_cert = '1.pem' }"), .files = files)->classes->http;
    assert_int_equal(http->identity_count, 1);
    assert_ptr_equal(http->identities->key, http->identities->certificate);

    http = &LOAD(USER("http = { client_cert = { '2.pem', '1.pem' }, client_key = '1.key' }"),
                 .files = files)
                ->classes->http;
    assert_ptr_equal(http->identities[1].certificate, bundle_find(loaded.bundle, "1.pem"));
    assert_ptr_equal(http->identities[1].key, bundle_find(loaded.bundle, "1.key"));

    const char *each = USER("http = { client_cert = '{id}.pem', client_key = '{id}.key' }");
    http = &LOAD(each, .files = files, .options = LIST("users=2"))->classes->http;
    assert_int_equal(http->identity_count, 2);
    assert_ptr_equal(http->identities[1].key, bundle_find(loaded.bundle, "2.key"));
    REFUSE("ids 1 to 2, and 3 users", each, .files = files, .options = LIST("users=3"));
}

static void test_bad_http_options_are_refused(void **state)
{
    (void)state;
    static const char *const cases[][2] = {
        {USER("http = { keepalive = true }"),
         "http: unknown key \"keepalive\"; did you mean \"keep_alive\"?"},
        {USER("http = { version = '3' }"), "one of \"1.1\", \"2\", not \"3\""},
        {USER("http = { connections = 'shared' }"), "\"per_user\" or the size of a pool"},
        {USER("http = { connections = 0 }"), "from 1 to"},
        {USER("http = { insecure = 'yes' }"), "true or false"},
        {USER("http = { ca_file = 'none.pem' }"), "ca_file: none.pem"},
        {USER("http = { ca_file = 'test.lua' }"), "not a PEM file"},
        {USER("http = { client_key = 'a.pem' }"), "needs client_cert"},
        {USER("http = { client_cert = 'u{id}.pem' }"), "u1.pem"},
        {USER("http = { client_cert = {} }"), "client_cert is empty"},
        {USER("http = { client_cert = 'a.pem', client_key = { 'a.pem', 'a.pem' } }"),
         "client_key has 2"},
        {USER("http = { client_cert = { 'a.pem', 'a.pem' }, connections = 2 }"),
         "cannot share a pool"},
        {USER("http = { resolve = { 'a:80:127.0.0.1' } }"), "resolve must be"},
        {USER("http = { resolve = { a = '127.0.0.256' } }"), "not an IP address"},
        {USER("http = { source_addresses = {} }"), "has no address"},
    };
    for (size_t i = 0; i < G_N_ELEMENTS(cases); i++)
        REFUSE(cases[i][1], cases[i][0], .files = LIST("a.pem", PEM("A")));
}

static void assert_step_order(const plan_class_t *class, const char *expected)
{
    g_autoptr(GString) order = g_string_new(NULL);
    for (size_t i = 0; i < class->step_count; i++)
        g_string_append(order, class->steps[class->step_order[i]].name);
    assert_string_equal(order->str, expected);
}

static void test_steps_follow_dependencies_then_priority_then_the_order_written(void **state)
{
    (void)state;
    assert_step_order(LOAD(STEPS("{ name = 'c', depends_on = 'b', priority = -5, run = f },"
                                 "{ name = 'b', run = f }, { name = 'd', run = f },"
                                 "{ name = 'a', priority = -1, run = f }"))
                          ->classes,
                      "abcd");
}

static void test_group_patterns_match_whole_names(void **state)
{
    (void)state;
    const plan_class_t *class =
        LOAD(STEPS("{ name = 'z', groups = 'init.z', depends_on_groups = { 'init.*|x' }, run = f },"
                   "{ name = 'a', groups = { 'init.a' }, run = f }, { name = 'b', groups = 'x', "
                   "run = f },"
                   "{ name = 'c', groups = { 'reinit', 'xx' }, run = f }"))
            ->classes;
    assert_int_equal(graph_dependencies(class->step_graph, 0).count, 2);
    assert_true(graph_is_independent(class->step_graph, 3));
    assert_step_order(class, "abzc");
    REFUSE("depends_on_groups: ", STEPS("{ name = 'a', depends_on_groups = 'a)(b', run = f }"));
}

static void test_every_missing_dependency_and_cycle_gets_a_line(void **state)
{
    (void)state;
    REFUSE(
        "",
        STEPS(
            "\n{ name = 'a', depends_on = { 'b', 'logn' }, run = function() end },"
            "\n{ name = 'b', depends_on = 'a', depends_on_groups = 'au.+', run = function() end },"
            "\n{ name = 'login', depends_on = { 'a' }, run = function() end },"
            "\n{ name = 'self', depends_on = { 'self' }, run = function() end }") "\nthrong.group "
                                                                                  "{ name = 'g', "
                                                                                  "classes = 'aa', "
                                                                                  "depends_on = { "
                                                                                  "'g', 'gg' } }");
    assert_string_equal(
        loaded.error->message,
        "test.lua:2: class \"a\", step \"a\": depends on unknown step \"logn\"; did you mean "
        "\"login\"?\n"
        "test.lua:3: class \"a\", step \"b\": depends on unknown group \"au.+\"\n"
        "test.lua:2: class \"a\": dependency cycle among steps: a -> b -> a\n"
        "test.lua:5: class \"a\": dependency cycle among steps: self -> self\n"
        "test.lua:6: group \"g\": unknown class \"aa\"; did you mean \"a\"?\n"
        "test.lua:6: group \"g\": depends on unknown group \"gg\"; did you mean \"g\"?\n"
        "test.lua:6: dependency cycle among groups: g -> g");
}

static void test_ten_thousand_steps_form_a_chain(void **state)
{
    (void)state;
    const plan_class_t *class =
        LOAD(
            "local steps = {}; for i = 1, 10000 do steps[i] = { name = 's' .. i, groups = 'g' .. i,"
            "depends_on_groups = i < 10000 and 'g' .. i + 1 or {}, run = f } end;"
            "throng.user { steps = steps }")
            ->classes;
    assert_int_equal(class->step_order[0], 9999);
    assert_int_equal(class->step_order[9999], 0);
    REFUSE("too many dependencies",
           "local steps = {}; for i = 1, 1002 do steps[i] = { name = 's' .. i, groups = 'all',"
           "depends_on_groups = 'all', run = f } end; throng.user { steps = steps }");
}

static void test_tags_choose_tasks_and_exclusion_wins(void **state)
{
    (void)state;
    const plan_t *plan = LOAD(TAGGED, .options = LIST("tags=read", "exclude-tags=slow"));
    assert_true(plan->class_count == 1 && plan->groups->class_count == 1);
    assert_int_equal(plan->classes->task_count, 1);
    assert_string_equal(plan->classes->tasks->name, "read");

    plan = LOAD(TAGGED, .options = LIST("exclude-tags=read,unheard-of"));
    assert_int_equal(plan->class_count, 2);
    assert_string_equal(plan->classes->tasks->name, "bare");

    plan = LOAD(TAGGED, .options = LIST("tags=write"));
    assert_string_equal(plan->classes[plan->groups->classes[0]].name, "b");

    REFUSE("unknown tag \"raed\"; did you mean \"read\"?", TAGGED, .options = LIST("tags=raed"));
    REFUSE("leave no task", TAGGED, .options = LIST("tags=slow", "exclude-tags=read"));
}

static void test_tags_keep_the_setup_and_the_order_of_groups(void **state)
{
    (void)state;
    const char *script =
        TAGGED "throng.user { name = 'seeder', tasks = tasks };"
               "throng.group { name = 'seed', phase = 'setup', classes = 'seeder' };"
               "throng.group { name = 'first', classes = 'a', loops = 1 };"
               "throng.group { name = 'gone', classes = 'b', depends_on = 'first', loops = 1 };"
               "throng.group { name = 'last', classes = 'a', depends_on = 'gone', users = 7 }";
    const plan_t *plan = LOAD(script, .options = LIST("tags=read"));
    assert_int_equal(plan->group_count, 3);
    assert_string_equal(plan->classes[plan->groups->classes[0]].name, "seeder");
    assert_int_equal(plan->groups[2].users, 7);
    assert_int_equal(graph_dependencies(plan->group_graph, 2).nodes[0], 1);
    REFUSE("leave group \"gone\" nothing to run", script,
           .options = LIST("tags=read", "threshold=count > 1, group=gone"));
}

static void test_declarations_made_with_pairs_have_one_order(void **state)
{
    (void)state;
    const plan_t *plan = LOAD("for name in pairs { e = 1, b = 1, d = 1, a = 1, c = 1, f = 1 } do "
                              "throng.user { name = name, tasks = tasks } end");
    for (size_t i = 0; i < 6; i++)
        assert_int_equal(plan->classes[i].name[0], 'a' + i);
}

static void test_any_value_under_any_key_loads_or_is_refused_with_a_place(void **state)
{
    (void)state;
    g_auto(GStrv) keys = g_strsplit(
        "c.name c.weight c.fixed_count c.host c.wait c.on_start c.tasks c.steps c.parallel c.tags "
        "c.http h.version h.connections h.proxy h.ca_file h.client_cert h.client_key h.resolve "
        "h.source_addresses s.name s.run s.depends_on s.depends_on_groups s.groups s.priority "
        "g.name g.classes g.phase g.depends_on g.users g.ramp_up g.spawn_rate g.delay g.duration "
        "g.loops g.iterations g.rate g.max_users g.stages g.shape t[1] t.window t.group d.mode "
        "d.delimiter d.encoding d.skip d.columns",
        " ", 0);
    g_auto(GStrv) values = g_strsplit(
        "nil false 0 -1 1e-300 2.5 1e300 0/0 '' 'x' '1s' '\\0' '\\255(' f {} {{}} {f} {'x',1} "
        "{x={}} {[2]=1} {{users=1,over=1}} io throng.pacing(1)",
        " ", 0);
    for (char **key = keys; *key; key++) {
        for (char **value = values; *value; value++) {
            g_autofree char *script = g_strdup_printf(
                "local h, s, g, t, d = {}, { name = 's', run = f }, {}, { 'rps > 1' }, {};"
                "local c = { http = h, steps = { s } }; %s = %s;"
                "throng.user(c) throng.group(g) throng.threshold(t) throng.csv('test.csv', d)",
                *key, *value);
            try_source((source_t){script, .files = LIST("test.csv", "a\n1\n")});
            if (!loaded.scenario && !g_str_has_prefix(loaded.error->message, "test."))
                fail_msg("%s = %s: %s", *key, *value, loaded.error->message);
        }
    }
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(test_a_class_has_defaults),
        cmocka_unit_test(test_waits_take_numbers_and_units),
        cmocka_unit_test(test_the_host_option_overrides_a_class),
        cmocka_unit_test(test_bad_classes_name_the_place_and_cause),
        cmocka_unit_test(test_http_options_reach_the_plan),
        cmocka_unit_test(test_client_certificates_take_a_path_a_list_or_a_pattern),
        cmocka_unit_test(test_bad_http_options_are_refused),
        cmocka_unit_test(test_steps_follow_dependencies_then_priority_then_the_order_written),
        cmocka_unit_test(test_group_patterns_match_whole_names),
        cmocka_unit_test(test_every_missing_dependency_and_cycle_gets_a_line),
        cmocka_unit_test(test_ten_thousand_steps_form_a_chain),
        cmocka_unit_test(test_tags_choose_tasks_and_exclusion_wins),
        cmocka_unit_test(test_tags_keep_the_setup_and_the_order_of_groups),
        cmocka_unit_test(test_declarations_made_with_pairs_have_one_order),
        cmocka_unit_test(test_any_value_under_any_key_loads_or_is_refused_with_a_place),
    };
    return cmocka_run_group_tests(tests, NULL, unload);
}
