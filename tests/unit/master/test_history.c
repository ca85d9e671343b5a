#include <glib/gstdio.h>

#include "master/history/folder.h"
#include "master/history/store.h"
#include "tests/support/results_fixture.h"

static char *folder;

static int make_folder(void **state G_GNUC_UNUSED)
{
    return (folder = g_dir_make_tmp("throng-history-XXXXXX", NULL)) ? 0 : -1;
}

static int remove_folder(void **state)
{
    g_autofree char *path = g_steal_pointer(&folder);
    forget_run(state);
    return !g_spawn_sync(NULL, (char *[]){"rm", "-r", path, NULL}, NULL, G_SPAWN_SEARCH_PATH, NULL,
                         NULL, NULL, NULL, NULL, NULL);
}

static void put(history_store_t *store, int64_t id, const char *verdict)
{
    if (!run.summary) {
        BEGIN(ONE_CLASS);
        steady(1, 10, success(50 * MS));
        finish_at(SECOND);
    }
    json_object_set_new(run.summary, "run_id", json_integer(id));
    json_object_set_new(run.summary, "verdict", json_string(verdict));
    history_store_put(store, run.summary);
}

/* "ID:VERDICT" for each run, with a * if it is only in memory. */
static void assert_listed(history_store_t *store, const char *expected)
{
    json_auto_t *list = history_store_list(store);
    g_autoptr(GString) text = g_string_new(NULL);
    const json_t *entry;
    for (EACH_IN(entry, list, "runs"))
        g_string_append_printf(text, "%d:%s%s ", (int)summary_count(entry, "run_id"),
                               summary_text(entry, "verdict"),
                               summary_flag(entry, "saved") ? "" : "*");
    assert_string_equal(g_strchomp(text->str), expected);
}

TEST(masters_with_the_same_clock_get_different_ids)
{
    history_store_t *one = history_store_new(folder, 0), *other = history_store_new(folder, 0);
    assert_int_equal(history_store_reserve(one, 5), 5);
    assert_int_equal(history_store_reserve(other, 5), 6);
    put(one, 5, "pass");
    put(other, 6, "fail");
    history_store_destroy(&one);

    one = history_store_new(folder, 0);
    assert_int_equal(history_store_reserve(one, 5), 7);
    assert_listed(one, "6:fail 5:pass");
    history_store_destroy(&one);
    history_store_destroy(&other);
}

TEST(another_masters_run_is_never_replaced)
{
    history_store_t *one = history_store_new(folder, 0), *other = history_store_new(folder, 0);
    put(one, history_store_reserve(one, 5), "pass");
    put(other, 5, "fail");
    assert_listed(other, "5:fail*");
    history_store_destroy(&other);
    assert_listed(one, "5:pass");
    history_store_destroy(&one);
}

TEST(runs_that_the_disk_refuses_wait_within_a_bound)
{
    g_autofree char *directory = g_build_filename(folder, "runs", NULL);
    assert_true(g_file_set_contents(directory, "not a directory", -1, NULL));
    history_store_t *roomy = history_store_new(directory, 1000000);
    history_store_t *tight = history_store_new(directory, 1);
    for (int64_t id = 1; id <= 3; id++) {
        put(roomy, id, "pass");
        put(tight, 10 + id, "pass");
    }
    put(roomy, 2, "fail");
    assert_listed(roomy, "3:pass* 2:fail* 1:pass*");
    assert_listed(tight, "13:pass*");

    g_unlink(directory);
    history_store_retry(tight);
    assert_listed(roomy, "13:pass 3:pass 2:fail 1:pass");
    assert_null(history_store_trouble(roomy));
    history_store_destroy(&roomy);
    history_store_destroy(&tight);
}

TEST(an_id_is_only_ever_a_plain_number)
{
    int64_t id;
    const char *const bad[] = {"",   "0",  "01",   "-1",  "+1",  " 1",
                               "1 ", "1/", "../1", "1e3", "0x1", "9007199254740992"};
    for (size_t i = 0; i < G_N_ELEMENTS(bad); i++)
        assert_false(history_parse_id(bad[i], &id, NULL));
    assert_true(history_parse_id("1798787170601", &id, NULL));
    assert_int_equal(id, 1798787170601);
}

#define FOLDER_TEST(name) cmocka_unit_test_setup_teardown(name, make_folder, remove_folder)

int main(void)
{
    const struct CMUnitTest tests[] = {
        FOLDER_TEST(masters_with_the_same_clock_get_different_ids),
        FOLDER_TEST(another_masters_run_is_never_replaced),
        FOLDER_TEST(runs_that_the_disk_refuses_wait_within_a_bound),
        cmocka_unit_test(an_id_is_only_ever_a_plain_number),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
