#include <lauxlib.h>

#include "tests/support/scenario_fixture.h"

#define MEMORY_LIMIT (8 << 20)

static sandbox_t *sandbox;
static char *outcome;

static int close_sandbox(void **state)
{
    (void)state;
    sandbox_destroy(&sandbox);
    g_clear_pointer(&outcome, g_free);
    return 0;
}

static void open_sandbox(void)
{
    close_sandbox(NULL);
    sandbox = sandbox_new(MEMORY_LIMIT);
}

/* "ok", or the error. */
static const char *run(const char *code)
{
    lua_State *lua = sandbox_state(sandbox);
    lua_State *thread = lua_newthread(lua);
    assert_int_equal(luaL_loadbuffer(thread, code, strlen(code), "@s.lua"), 0);
    sandbox_enter(sandbox);
    g_free(outcome);
    outcome = lua_resume(thread, 0) == 0 ? g_strdup("ok") : sandbox_describe_error(sandbox, thread);
    sandbox_leave(sandbox);
    lua_pop(lua, 1);
    return outcome;
}

static void test_what_is_withheld_explains_itself(void **state)
{
    (void)state;
    open_sandbox();
    static const char *const cases[][2] = {
        {"io.open('x')", "s.lua:1: io is not available in a scenario: read files with throng.file"},
        {"os.execute('true')", "os.execute is not available"},
        {"os.exit()", "u:stop()"},
        {"os.getenv('HOME')", "throng.env"},
        {"debug.sethook()", "debug is not available"},
        {"jit.on()", "jit is not available"},
        {"local _ = 1LL; ffi.cdef ''", "ffi is not available"},
        {"package.path = ''", "package is not available"},
        {"dofile('x')", "with require"},
        {"load(print)", "string expected"},
        {"assert(load(string.dump(function() end), 'x', 'b'))", "wrong mode"},
        {"assert(loadstring(string.dump(function() end)))", "wrong mode"},
    };
    for (size_t i = 0; i < G_N_ELEMENTS(cases); i++)
        assert_contains(run(cases[i][0]), cases[i][1]);
    assert_string_equal(run("assert(os.time() and os.clock() and os.date() and bit.band(3, 1) == 1)"
                            "assert(load('return x', 'c', 't', { x = 1 })() == 1)"),
                        "ok");
}

static void test_xpcall_passes_arguments_results_and_yields(void **state)
{
    (void)state;
    open_sandbox();
    assert_string_equal(
        run("assert(select(2, xpcall(error, function(e) return e + 1 end, 1, 0)) == 2)"
            "local step = coroutine.wrap(function() return xpcall(coroutine.yield, error, 7) end)"
            "assert(step() == 7 and select(2, step(8)) == 8)"),
        "ok");
}

static void test_stuck_code_cannot_hide_from_the_watchdog(void **state)
{
    (void)state;
    static const char *const loops[] = {
        "spin()",
        "while true do pcall(spin) end",
        "while true do xpcall(spin, spin) end",
        "while true do xpcall(error, spin) end",
        "while true do coroutine.resume(coroutine.create(spin)) end",
        "pcall(spin)",
        "table.sort({ 1, 2 }, spin)",

    };
    open_sandbox();
    for (size_t i = 0; i < G_N_ELEMENTS(loops); i++) {
        sandbox_limit_time(sandbox, 20 * MILLISECOND);
        g_autofree char *code =
            g_strconcat("\nlocal function spin() while true do end end\n", loops[i], NULL);
        assert_contains(run(code), "s.lua:2: the script is stuck");
        assert_string_equal(run("for _ = 1, 10 do end"), "ok");
    }
}

static void test_the_limit_drops_once_a_script_has_been_stuck(void **state)
{
    (void)state;
    open_sandbox();
    sandbox_limit_time(sandbox, 250 * MILLISECOND);
    assert_contains(run("repeat until false"), "ran for 250ms");
    assert_contains(run("repeat until false"), "ran for 200ms");
}

static void test_only_cpu_time_within_one_bracket_counts(void **state)
{
    (void)state;
    open_sandbox();
    sandbox_limit_time(sandbox, 50 * MILLISECOND);
    usec_t end = clock_read(CLOCK_THREAD_CPUTIME_ID) + 200 * MILLISECOND;
    while (clock_read(CLOCK_THREAD_CPUTIME_ID) < end)
        assert_string_equal(run("for _ = 1, 1000 do end"), "ok");
    sandbox_enter(sandbox);
    g_usleep(200 * MILLISECOND);
    assert_string_equal(run("for _ = 1, 1000 do end"), "ok");
    sandbox_leave(sandbox);
}

static void *run_stuck(void *unused)
{
    (void)unused;
    return (char *)run("while true do end");
}

static void test_any_thread_is_watched(void **state)
{
    (void)state;
    open_sandbox();
    sandbox_limit_time(sandbox, 20 * MILLISECOND);
    assert_contains(g_thread_join(g_thread_new("stuck", run_stuck, NULL)), "is stuck");
    assert_contains(run_stuck(NULL), "is stuck");
}

static void test_eating_memory_is_an_error_with_a_place(void **state)
{
    (void)state;
    static const char *const eaters[] = {
        "\nlocal t = {} while true do t[#t + 1] = {} end",
        "\nlocal t = {} for i = 1, 1e9 do t[i] = i end",
        "\nlocal s = 'x' while true do s = s .. s end",
        "\nlocal s = ('x'):rep(1e9)",
        "\nwhile true do pcall(string.rep, 'x', 1e9) end",
        "\nlocal s, t = ('x'):rep(1e6), {} for i = 1, 999 do t[i] = s end s = table.concat(t)",
        "\nlocal function f(s) return s..s..s..s..s..s..s..s..s..s..s..s end f(('x'):rep(3e6))",
        "\nlocal s = ('x'):rep(1e5) s = s:gsub('x', s)",
        ("local t = {} collectgarbage('stop') while true do pcall(function()\n"
         "while true do t = { t } end end) end"),
    };
    for (size_t i = 0; i < G_N_ELEMENTS(eaters); i++) {
        open_sandbox();
        assert_contains(run(eaters[i]), "s.lua:2: the script needs more than its 8 MB");
        assert_true(sandbox_out_of_memory(sandbox));
    }
}

static void test_garbage_does_not_count_and_the_limit_can_grow(void **state)
{
    (void)state;
    open_sandbox();
    assert_string_equal(
        run("collectgarbage('stop') for i = 1, 500 do local _ = ('x'):rep(1e5) .. i end"), "ok");
    sandbox_allow_memory(sandbox, 32 << 20);
    assert_string_equal(run("kept = {} for i = 1, 300 do kept[i] = ('x'):rep(1e5) .. i end"), "ok");
    assert_false(sandbox_out_of_memory(sandbox));
}

static void test_endless_recursion_is_an_error(void **state)
{
    (void)state;
    static const char *const calls[] = {
        "local function f() f() end f()",
        "local function f() coroutine.wrap(f)() end f()",
        "local function f() ('x'):gsub('x', f) end f()",
        "local function f() table.sort({ 1, 2 }, f) end f()",
    };
    open_sandbox();
    sandbox_allow_memory(sandbox, 64 << 20);
    for (size_t i = 0; i < G_N_ELEMENTS(calls); i++) {
        assert_contains(run(calls[i]), "s.lua:1: stack overflow");
        assert_string_equal(run("local _ = {}"), "ok");
    }
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(test_what_is_withheld_explains_itself),
        cmocka_unit_test(test_xpcall_passes_arguments_results_and_yields),
        cmocka_unit_test(test_stuck_code_cannot_hide_from_the_watchdog),
        cmocka_unit_test(test_the_limit_drops_once_a_script_has_been_stuck),
        cmocka_unit_test(test_only_cpu_time_within_one_bracket_counts),
        cmocka_unit_test(test_any_thread_is_watched),
        cmocka_unit_test(test_eating_memory_is_an_error_with_a_place),
        cmocka_unit_test(test_garbage_does_not_count_and_the_limit_can_grow),
        cmocka_unit_test(test_endless_recursion_is_an_error),
    };
    return cmocka_run_group_tests(tests, NULL, close_sandbox);
}
