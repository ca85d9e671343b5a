#include <fcntl.h>
#include <glib/gstdio.h>
#include <pty.h>
#include <sys/stat.h>
#include <unistd.h>

#include "master/report/csv.h"
#include "master/report/jtl.h"
#include "master/report/outputs.h"
#include "master/report/terminal/summary.h"
#include "master/report/terminal/tables.h"
#include "master/summary/file.h"
#include "tests/support/results_fixture.h"

static char *contents_of(const char *path)
{
    char *text = NULL;
    assert_true(g_file_get_contents(path, &text, NULL, NULL));
    return text;
}

static void assert_file_has(const char *path, const char *part)
{
    g_autofree char *text = contents_of(path);
    assert_contains(text, part);
}

static void assert_csv_has(GString *(*render)(const json_t *), const char *part)
{
    g_autoptr(GString) text = render(run.summary);
    assert_contains(text->str, part);
}

static void finish_a_small_run(void)
{
    BEGIN(ONE_CLASS);
    steady(2, 10, success(50 * MS));
    finish_at(2 * SECOND);
}

TEST(cells_never_become_formulas)
{
    static const char *const cases[][2] = {
        {"/a", "/a"},
        {"", ""},
        {"=1+1", "'=1+1"},
        {" @x", "' @x"},
        {"-2", "'-2"},
        {"+a,b", "\"'+a,b\""},
        {"say \"hi\"", "\"say \"\"hi\"\"\""},
    };
    for (size_t i = 0; i < G_N_ELEMENTS(cases); i++) {
        g_autoptr(GString) cell = g_string_new(NULL);
        csv_append_text(cell, cases[i][0]);
        assert_string_equal(cell->str, cases[i][1]);
    }
}

TEST(csv_has_locusts_rows)
{
    assert_csv_has(csv_stats, "100%\r\n,Aggregated,0,0,0,0,0,0,0,0,0,N/A,N/A,");
    begin((source_t){.script = ONE_CLASS}, (results_config_t){.row_history = true});
    steady(1, 10, success(50 * MS));
    steady(1, 10, failure(10 * MS, FAILURE_STATUS, "503"));
    finish_at(2 * SECOND);
    assert_csv_has(csv_stats, "\r\nGET,/,20,10,10,30,10,50,5,10,5,10,50,50,");
    assert_csv_has(csv_history, "\r\n1785585601,5,GET,/,10.000000,10.000000,10,10,");
    assert_csv_has(csv_history, ",10,20,10,10,30,10,50,5\r\n1785585601,5,,Aggregated,");
    assert_csv_has(csv_failures, "GET,/,status: 503,10,2026-08-01T12:00:01Z,2026-08-01T12:00:01Z");
}

TEST(a_saved_summary_loads_as_it_was)
{
    finish_a_small_run();
    assert_true(outputs_write(&(outputs_t){.summary = "saved.json"}, run.summary, NULL));
    json_auto_t *saved = summary_file_load("saved.json", NULL);
    assert_true(json_equal(saved, run.summary));
}

static void assert_not_loaded(const char *text, const char *cause)
{
    g_autoptr(GError) error = NULL;
    assert_true(!text || g_file_set_contents("bad.json", text, -1, NULL));
    assert_null(summary_file_load("bad.json", &error));
    assert_contains(error->message, "bad.json: ");
    assert_contains(error->message, cause);
}

TEST(a_damaged_summary_is_refused_with_the_cause)
{
    assert_not_loaded(NULL, "No such file");
    assert_not_loaded("", "empty");
    assert_not_loaded("<html>", "not a JSON summary");
    assert_not_loaded("{\"format\": 1,\n\"total\": [", "line 2, column 10: the file is cut off");
    assert_not_loaded("{}", "no format number");
    assert_not_loaded("\xef\xbb\xbf{\"format\": 2}", "newer Throng");
    assert_not_loaded("{\"format\": 1}", "complete is missing");
    finish_a_small_run();
    json_object_set_new((json_t *)at("requests/0/latency_ms"), "p95", json_string("fast"));
    g_autoptr(GString) text = summary_file_text(run.summary);
    assert_not_loaded(text->str, "damaged: requests[0].latency_ms.p95 is not a number");
    assert_int_equal(truncate("bad.json", 200 << 20), 0);
    assert_not_loaded(NULL, "larger than 128 MB");
}

static void assert_not_writable(outputs_t outputs, const char *cause)
{
    g_autoptr(GError) error = NULL;
    assert_false(outputs_check(&outputs, &error));
    assert_contains(error->message, cause);
}

TEST(paths_are_checked_without_being_touched)
{
    assert_not_writable((outputs_t){.csv_prefix = "absent/run"}, "absent/run_stats.csv: No such");
    assert_not_writable((outputs_t){.samples = "."}, "Is a directory");
    assert_not_writable((outputs_t){.html = ""}, "empty");
    assert_not_writable((outputs_t){.html = "same", .junit = "./same"}, "both");
    assert_true(g_file_set_contents("old", "kept", -1, NULL));
    assert_true(outputs_check(&(outputs_t){.summary = "old", .samples = "new"}, NULL));
    assert_file_has("old", "kept");
    assert_false(g_file_test("new", G_FILE_TEST_EXISTS));
}

TEST(links_and_pipes_are_written_through)
{
    finish_a_small_run();
    assert_true(g_file_set_contents_full("private", "old", -1, 0, 0600, NULL));
    assert_int_equal(
        symlink("private", "link") | symlink("made", "dangling") | mkfifo("pipe", 0600), 0);
    int reader = open("pipe", O_RDONLY | O_NONBLOCK);
    outputs_t outputs = {.summary = "link", .html = "dangling", .junit = "pipe"};
    assert_true(outputs_check(&outputs, NULL) && outputs_write(&outputs, run.summary, NULL));
    assert_true(g_file_test("link", G_FILE_TEST_IS_SYMLINK));
    assert_file_has("private", "\"verdict\": \"pass\"");
    assert_file_has("made", "<html");
    char start[6] = "";
    assert_int_equal(read(reader, start, 5), 5);
    assert_string_equal(start, "<?xml");
    close(reader);
    struct stat status;
    assert_int_equal(stat("private", &status), 0);
    assert_int_equal(status.st_mode & 0777, 0600);
}

TEST(a_full_disk_is_reported_and_the_other_files_are_written)
{
    finish_a_small_run();
    g_autoptr(GError) error = NULL;
    outputs_t outputs = {.summary = "/dev/full", .junit = "after.xml"};
    assert_false(outputs_write(&outputs, run.summary, &error));
    assert_string_equal(error->message, "cannot write /dev/full: No space left on device");
    assert_file_has("after.xml", "<error message=\"invalid: cannot write /dev/full");
    assert_text("verdict", "invalid");
    assert_length("reasons", 1);
    jtl_t *samples = jtl_open("/dev/full", (jtl_users_t){0});
    assert_false(jtl_close(&samples, NULL));
}

TEST(during_a_run_only_the_json_is_written)
{
    BEGIN(ONE_CLASS);
    assert_true(outputs_write(&(outputs_t){.summary = "live.json", .junit = "live.xml"},
                              (json_t *)summarise(false), NULL));
    assert_file_has("live.json", "\"complete\": false");
    assert_false(g_file_test("live.xml", G_FILE_TEST_EXISTS));
}

static int64_t five_of_eight(const void *context G_GNUC_UNUSED, int64_t group,
                             usec_t at G_GNUC_UNUSED)
{
    return group < 0 ? 8 : 5;
}

TEST(samples_are_lines_of_jtl)
{
    jtl_t *samples = jtl_open("run.jtl", (jtl_users_t){five_of_eight, NULL});
    begin((source_t){.script = ONE_CLASS}, (results_config_t){.samples = jtl_sink(samples)});
    tick();
    assert_true(jtl_flush(samples, NULL));
    assert_file_has("run.jtl", "timeStamp,elapsed,");
    sample_t sample = success(12400);
    sample.started_at = 1500 * MS;
    sample.timings =
        (timings_t){{[TIMING_DNS] = MS, [TIMING_CONNECT] = 2 * MS, [TIMING_TRANSFER] = 4 * MS}};
    record("/a", 1, sample);
    record("=b", 1, failure(SECOND, FAILURE_TIMEOUT, "slow, very"));
    tick();
    assert_true(jtl_close(&samples, NULL));
    assert_file_has("run.jtl",
                    "Connect\n"
                    "1785585601500,12,/a,200,,main 1-1,text,true,,10,0,5,8,http://host/,8,0,3\n"
                    "1785585600000,1000,'=b,Non HTTP response code: timeout,\"slow, very\",");
}

static void *read_to_the_end(void *lines)
{
    g_autofree char *text = contents_of("slow");
    for (const char *end = text; (end = strchr(end, '\n')); end++)
        ++*(int64_t *)lines;
    return NULL;
}

TEST(samples_that_outrun_the_disk_are_counted)
{
    assert_int_equal(mkfifo("slow", 0600), 0);
    int idle_reader = open("slow", O_RDONLY | O_NONBLOCK);
    jtl_t *samples = jtl_open("slow", (jtl_users_t){0});
    g_autofree char *url = g_strnfill(100000, 'u');
    delta_t delta;
    delta_init(&delta);
    delta_append(&delta, DELTA_SAMPLES, &(delta_sample_t){.url = view_of(url)});
    for (int i = 0; i < 700; i++)
        jtl_sink(samples).take(samples, &delta, 0);
    int64_t lines = -1;
    GThread *reader = g_thread_new("reader", read_to_the_end, &lines);
    g_autoptr(GError) error = NULL;
    assert_false(jtl_close(&samples, &error));
    g_thread_join(reader);
    g_autofree char *expected = g_strdup_printf("slow lacks %d requests", (int)(700 - lines));
    assert_contains(error->message, expected);
    close(idle_reader);
    delta_clear(&delta);
}

TEST(tables_fit_the_terminal_and_names_stay_text)
{
    BEGIN(ONE_CLASS);
    record("/a/long/name/that/goes/on/商品一覧/and/on/\033[2J/and/on/to/its/end", 5, success(MS));
    record("/b", 1234, failure(6067 * MS, FAILURE_STATUS, "503"));
    finish();
    for (int width = 10; width <= 160; width++) {
        g_auto(screen_t) screen = {g_string_new(NULL), .width = width, .clips = width < 50};
        terminal_draw_requests(&screen, run.summary, "rps", 10);
        assert_null(strchr(screen.text->str, '\033'));
        g_auto(GStrv) lines = g_strsplit(screen.text->str, "\n", 0);
        assert_int_equal(g_strv_length(lines), 8);
        for (char **line = lines; *line; line++)
            assert_in_range(screen_measure(*line), 0, width - 1);
        if (width >= 50)
            assert_contains(lines[2], "6,067");
    }
}

static char *live_view_on_a_terminal(const char *no_colour)
{
    int reader, writer;
    assert_int_equal(openpty(&reader, &writer, NULL, NULL, &(struct winsize){24, 80, 0, 0}), 0);
    g_setenv("TERM", "xterm", TRUE);
    g_setenv("NO_COLOR", no_colour, TRUE);
    FILE *out = fdopen(writer, "w");
    json_auto_t *status = json_pack("{sssi}", "state", "running", "users", 5);
    live_view_t *view = live_view_new(out);
    live_view_update(view, status, summarise(true));
    live_view_destroy(&view);
    fclose(out);
    GString *text = g_string_new(NULL);
    char chunk[256];
    for (ssize_t length; (length = read(reader, chunk, sizeof chunk)) > 0;)
        g_string_append_len(text, chunk, length);
    close(reader);
    return g_string_free(text, FALSE);
}

TEST(the_live_view_shows_progress_and_honours_no_color)
{
    BEGIN(ONE_CLASS, LIST("run-time=10s"));
    steady(4, 25, success(50 * MS));
    g_autofree char *plain = live_view_on_a_terminal("1");
    g_autofree char *coloured = live_view_on_a_terminal("");
    assert_contains(plain, " 40%  4s of 10s");
    assert_contains(plain, "users 5  req/s 25  p50 50.0");
    assert_contains(plain, "\r\033[10A\033[J");
    assert_null(strstr(plain, "\033[m"));
    assert_contains(coloured, "\033[m");
}

static int enter_folder(void **state)
{
    return chdir(*state = g_dir_make_tmp("throng-outputs-XXXXXX", NULL));
}

static int remove_folder(void **state)
{
    g_autofree char *folder = *state;
    g_autoptr(GDir) listing = g_dir_open(folder, 0, NULL);
    for (const char *name; (name = g_dir_read_name(listing));)
        g_unlink(name);
    return g_rmdir(folder);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        RUN_TEST(cells_never_become_formulas),
        RUN_TEST(csv_has_locusts_rows),
        RUN_TEST(a_saved_summary_loads_as_it_was),
        RUN_TEST(a_damaged_summary_is_refused_with_the_cause),
        RUN_TEST(paths_are_checked_without_being_touched),
        RUN_TEST(links_and_pipes_are_written_through),
        RUN_TEST(a_full_disk_is_reported_and_the_other_files_are_written),
        RUN_TEST(during_a_run_only_the_json_is_written),
        RUN_TEST(samples_are_lines_of_jtl),
        RUN_TEST(samples_that_outrun_the_disk_are_counted),
        RUN_TEST(tables_fit_the_terminal_and_names_stay_text),
        RUN_TEST(the_live_view_shows_progress_and_honours_no_color),
    };
    return cmocka_run_group_tests(tests, enter_folder, remove_folder);
}
