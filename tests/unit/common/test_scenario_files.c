#include <glib/gstdio.h>
#include <lauxlib.h>
#include <sys/stat.h>
#include <unistd.h>

#include "common/base/lendable.h"
#include "common/base/log.h"
#include "proto/file_transfer.h"
#include "tests/support/scenario_fixture.h"

static char *directory;
static GPtrArray *made;

static const char *path_to(const char *name)
{
    g_ptr_array_add(made, g_build_filename(directory, name, NULL));
    return made->pdata[made->len - 1];
}

static const char *write_file(const char *name, const char *text)
{
    const char *path = path_to(name);
    assert_true(g_file_set_contents_full(path, text, -1, G_FILE_SET_CONTENTS_NONE, 0600, NULL));
    return path;
}

static int make_directory(void **state)
{
    (void)state;
    directory = g_dir_make_tmp("throng-XXXXXX", NULL);
    made = g_ptr_array_new_with_free_func(g_free);
    return g_mkdir(path_to("plan"), 0700) + g_mkdir(path_to("plan/lib"), 0700);
}

static int remove_directory(void **state)
{
    for (size_t i = made->len; i-- > 0;)
        g_remove(made->pdata[i]);
    g_rmdir(directory);
    g_ptr_array_unref(made);
    g_free(directory);
    return unload(state);
}

static void load_path(const char *path)
{
    unload(NULL);
    loaded.bundle = bundle_open(path, NULL);
    loaded.settings = settings_new();
    loaded.scenario = scenario_load(loaded.bundle, loaded.settings, 0, &loaded.error);
}

/* The result of code that runs after loading, or its error. */
static const char *evaluate(const char *code)
{
    lua_State *lua = sandbox_state(scenario_sandbox(loaded.scenario));
    assert_int_equal(luaL_loadbuffer(lua, code, strlen(code), "@later.lua"), 0);
    lua_pcall(lua, 0, 1, 0);
    return lua_tostring(lua, -1);
}

static void test_loading_collects_what_workers_need(void **state)
{
    (void)state;
    write_file("rows.csv", "a\n1\n");
    write_file("plan/lib/init.lua", "return { late = function() return require('lib.late') end }");
    write_file("plan/lib/late.lua", "return require 'throng'.file \"late.txt\"");
    write_file("plan/late.txt", "late");
    write_file("plan/unused.txt", "private");
    load_path(write_file("plan/main.lua", PRELUDE ONE_CLASS
                         "require 'lib'; throng.csv('../rows.csv')\n"
                         "-- throng.file('unused.txt')\n--[==[ ]]\nthrong.file('unused.txt') ]==]\n"
                         "local text = \"throng.file('unused.txt')\"\n"
                         "local function never() require 'absent'; throng.file('absent.txt') end"));
    assert_null(loaded.error);
    g_autoptr(GString) names = g_string_new(NULL);
    for (size_t i = 0; i < bundle_count(loaded.bundle); i++)
        g_string_append_printf(names, "%s ", bundle_file(loaded.bundle, i)->name);
    assert_string_equal(names->str, "main.lua lib/init.lua ../rows.csv lib/late.lua late.txt ");
    assert_string_equal(evaluate("return require('lib').late()"), "late");
    assert_contains(evaluate("require('throng').file('unused.txt')"),
                    "later.lua:1: unused.txt is not among");
}

static const char *string_of_large_file(scenario_t *scenario, const char *expected)
{
    lua_State *lua = sandbox_state(scenario_sandbox(scenario));
    lua_gc(lua, LUA_GCCOLLECT, 0);
    lua_getglobal(lua, "large");
    lua_pushstring(lua, expected);
    assert_true(lua_rawequal(lua, -1, -2));
    assert_true(strcmp(lua_tostring(lua, -2), expected) == 0);
    return lua_tostring(lua, -2);
}

static void test_a_large_file_and_its_string_are_one_copy(void **state)
{
    (void)state;
    for (size_t size = LENDABLE_MIN_BYTES; size <= LENDABLE_MIN_BYTES + 4; size++) {
        g_autofree char *text = g_strnfill(size, 'x');
        write_file("large", text);
        write_file("twin", text);
        load_path(write_file("main.lua", PRELUDE ONE_CLASS "large = throng.file 'large';"
                                                           "assert(large == throng.file 'twin')"));
        assert_null(loaded.error);
        const char *content = g_bytes_get_data(bundle_find(loaded.bundle, "large"), NULL);
        if ((uint64_t)(uintptr_t)content >> 47 || sizeof content < 8)
            skip();
        assert_ptr_equal(string_of_large_file(loaded.scenario, text), content);

        scenario_t *meanwhile = scenario_load(loaded.bundle, loaded.settings, 0, NULL);
        assert_ptr_not_equal(string_of_large_file(meanwhile, text), content);
        scenario_destroy(&meanwhile);

        scenario_destroy(&loaded.scenario);
        loaded.scenario = scenario_load(loaded.bundle, loaded.settings, 0, NULL);
        assert_ptr_equal(string_of_large_file(loaded.scenario, text), content);

        scenario_destroy(&loaded.scenario);
        bundle_t *for_another_thread = bundle_copy(loaded.bundle);
        loaded.scenario = scenario_load(loaded.bundle, loaded.settings, 0, NULL);
        assert_ptr_not_equal(string_of_large_file(loaded.scenario, text), content);
        bundle_destroy(&for_another_thread);
    }
}

static void test_a_large_file_that_came_in_chunks_can_be_lent(void **state)
{
    (void)state;
    size_t size = LENDABLE_MIN_BYTES + 1;
    g_autoptr(GBytes) original = g_bytes_new_take(g_strnfill(size, 'x'), size), whole = NULL;
    file_transfer_t transfer = {0};
    for (size_t sent = 0; !whole;) {
        g_autoptr(message_t) chunk = message_new(MESSAGE_FILE);
        chunk->file = file_transfer_chunk("large", original, &sent, MESSAGE_FILE_CHUNK);
        assert_true(file_transfer_add(&transfer, &chunk->file, BUNDLE_MAX_BYTES, &whole, NULL));
    }
    assert_true(g_bytes_equal(whole, original));
    assert_ptr_equal(lendable_borrow(whole), g_bytes_get_data(whole, NULL));
}

static void test_a_bundle_from_the_network_touches_no_disk(void **state)
{
    (void)state;
    g_autofree char *script = g_strdup_printf("throng.file('%s')", write_file("secret", "x"));
    REFUSE("is not among the scenario's files", script);
}

static void test_a_bundle_refuses_what_it_cannot_send(void **state)
{
    (void)state;
    assert_int_equal(mkfifo(path_to("pipe"), 0600), 0);
    assert_int_equal(truncate(write_file("huge", ""), BUNDLE_MAX_BYTES + 1), 0);
    static const char *const cases[][2] = {{"pipe", "not a regular file"},
                                           {"plan", "a directory"},
                                           {"huge", "at most"},
                                           {"none", "No such file"}};
    for (size_t i = 0; i < G_N_ELEMENTS(cases); i++) {
        g_autoptr(GError) error = NULL;
        g_autofree char *path = g_build_filename(directory, cases[i][0], NULL);
        assert_null(bundle_open(path, &error));
        assert_contains(error->message, cases[i][1]);
    }
}

static void test_hashes_follow_names_and_contents(void **state)
{
    (void)state;
    bundle_t *one = bundle_new(), *other = bundle_new();
    add_text(one, "a", "abc");
    add_text(other, "b", "abc");
    assert_string_equal(bundle_file(one, 0)->hash,
                        "ba7816bf8f01cfea414140de5dae2223b00361a396177a9cb410ff61f20015ad");
    g_autofree char *first = bundle_hash(one), *second = bundle_hash(other);
    assert_string_not_equal(first, second);
    assert_false(bundle_add(one, "./a", bundle_find(one, "a"), NULL));
    bundle_destroy(&one);
    bundle_destroy(&other);
}

static void test_modules_run_once_and_errors_name_their_file(void **state)
{
    (void)state;
    const char *const *files =
        LIST("a/b.lua", "runs = (runs or 0) + 1; return ...", "bad.lua", "\nlocal = 1",
             "raises.lua", "\n\nerror('no')", "loop.lua", "require 'loop'", "empty.lua", "");
    LOAD(ONE_CLASS "assert(require 'a.b' == 'a.b' and require 'a.b' and runs == 1);"
                   "assert(require 'empty' == true and require 'bit' == bit)",
         .files = files);
    REFUSE("bad.lua:2: ", "require 'bad'", .files = files);
    REFUSE("bad.lua:2: ", "local function later() require 'bad' end", .files = files);
    REFUSE("raises.lua:3: no", "require 'raises'", .files = files);
    REFUSE("loop.lua:1: module \"loop\" requires itself", "require 'loop'", .files = files);
    REFUSE("test.lua:1: module \"x.y\" not found: there is no x/y.lua or x/y/init.lua",
           "require 'x.y'");
    REFUSE("test.lua:1: ffi is not available", "require 'ffi'");
    REFUSE("test.lua:1: bare", "error('bare', 0)");
    REFUSE("test.lua:1: the script raised a table", "error {}");
    REFUSE("test.lua:1: only a running user can wait", "coroutine.yield()");
}

static void test_files_load_as_editors_save_them(void **state)
{
    (void)state;
    REFUSE("m.lua:3: here", "require 'm'",
           .files = LIST("m.lua", "\xef\xbb\xbf#!/usr/bin/env throng\r\n\r\nerror('here')\r\n"));
    REFUSE("m.lua:1: this is compiled Lua", "require 'm'", .files = LIST("m.lua", "\x1bLJ\x02"));
}

static void test_the_plan_cannot_change_after_loading(void **state)
{
    (void)state;
    LOAD(ONE_CLASS);
    assert_contains(evaluate("require 'throng'.group {}"), "later.lua:1: throng.group declares");
    assert_string_equal(
        evaluate("local t = require 'throng'; return tostring(t.counter 'c' == t.counter 'c')"),
        "true");
}

static char *draw(const char *seed, uint64_t stream)
{
    LOAD(ONE_CLASS, .options = LIST(seed), .stream = stream);
    return g_strdup(evaluate("return math.random()"));
}

static void test_random_numbers_follow_the_seed_and_the_stream(void **state)
{
    (void)state;
    g_autofree char *first = draw("seed=1", 1), *again = draw("seed=1", 1);
    g_autofree char *other_stream = draw("seed=1", 2), *other_seed = draw("seed=2", 1);
    assert_string_equal(first, again);
    assert_string_not_equal(first, other_stream);
    assert_string_not_equal(first, other_seed);
}

static void keep_line(const char *line, void *lines)
{
    g_string_append(lines, strchr(line, ' ') + 1);
}

static void test_print_goes_to_the_log(void **state)
{
    (void)state;
    g_autoptr(GString) lines = g_string_new(NULL);
    log_redirect(keep_line, lines);
    LOAD(ONE_CLASS "print(1, nil, throng.env.A); throng.log('%s\\n')",
         .options = LIST("env=A=b=c"));
    log_redirect(NULL, NULL);
    assert_string_equal(lines->str, "1 nil b=c\n%s\\n\n");
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(test_loading_collects_what_workers_need),
        cmocka_unit_test(test_a_large_file_and_its_string_are_one_copy),
        cmocka_unit_test(test_a_large_file_that_came_in_chunks_can_be_lent),
        cmocka_unit_test(test_a_bundle_from_the_network_touches_no_disk),
        cmocka_unit_test(test_a_bundle_refuses_what_it_cannot_send),
        cmocka_unit_test(test_hashes_follow_names_and_contents),
        cmocka_unit_test(test_modules_run_once_and_errors_name_their_file),
        cmocka_unit_test(test_files_load_as_editors_save_them),
        cmocka_unit_test(test_the_plan_cannot_change_after_loading),
        cmocka_unit_test(test_random_numbers_follow_the_seed_and_the_stream),
        cmocka_unit_test(test_print_goes_to_the_log),
    };
    return cmocka_run_group_tests(tests, make_directory, remove_directory);
}
