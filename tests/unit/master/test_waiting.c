#include "tests/support/results_fixture.h"
#include "worker/stats/unanswered.h"

static void end_second(const char *worker)
{
    unanswered_note_all(run.stats, (run.second + 1) * SECOND);
    report(worker);
}

TEST(unanswered_requests_add_up_over_workers_but_not_over_seconds)
{
    BEGIN(ONE_CLASS);
    const query_t *query = results_query(run.results, &(filter_t){0}, 10);
    unanswered_t calls[3];
    uint32_t of_user = 0;
    unanswered_begin(&calls[0], row_of(0, "/a"), &of_user, 100 * MS, 100 * MS);
    unanswered_begin(&calls[1], row_of(0, "/a"), &of_user, 300 * MS, 300 * MS);
    unanswered_begin(&calls[2], row_of(0, "/b"), &of_user, 500 * MS, 500 * MS);
    end_second("one");
    end_second("two");
    tick();
    unanswered_end(&calls[0], row_of(0, "/a"), &of_user, 1500 * MS);
    end_second("one");
    tick();
    summarise(true);
    assert_number("series/0/waiting", 6);
    assert_number("series/1/waiting", 2);
    assert_number("requests/0/waiting", 1);
    assert_number("requests/0/longest_wait_ms", 1700);
    assert_number("requests/1/longest_wait_ms", 1500);
    assert_number("groups/0/waiting", 2);
    assert_number("total/longest_wait_ms", 1700);

    totals_t first = {0};
    query_sum(query, 0, 1, &first);
    assert_int_equal(first.counts.waiting.count, 6);
    assert_int_equal(first.counts.waiting.longest, 900 * MS);
    totals_clear(&first);

    finish();
    assert_number("total/waiting", 0);
    assert_true(json_is_null(at("total/longest_wait_ms")));
}

TEST(a_user_who_waits_for_several_replies_at_once_counts_once)
{
    BEGIN(ONE_CLASS);
    unanswered_t calls[6];
    uint32_t of_user = 0;
    unanswered_count_user(run.stats, 0, 1, 250 * MS);
    for (size_t i = 0; i < G_N_ELEMENTS(calls); i++)
        unanswered_begin(&calls[i], row_of(0, "/"), &of_user, 300 * MS, 300 * MS);
    for (size_t i = 0; i < G_N_ELEMENTS(calls); i++)
        unanswered_end(&calls[i], row_of(0, "/"), &of_user, 500 * MS);
    unanswered_note_all(run.stats, SECOND);
    g_autoptr(GBytes) bytes = recorder_take_delta(run.stats, 0);
    delta_t delta;
    delta_init(&delta);
    view_t view = {g_bytes_get_data(bytes, NULL), g_bytes_get_size(bytes)};
    assert_true(delta_decode(&delta, view, NULL));
    const delta_users_t *users = delta_at(&delta, DELTA_USERS, 0);
    assert_int_equal(users->running, 750 * MS);
    assert_int_equal(users->waiting, 200 * MS);
    assert_int_equal(delta_count(&delta, DELTA_WAITING), 0);
    delta_clear(&delta);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        RUN_TEST(unanswered_requests_add_up_over_workers_but_not_over_seconds),
        RUN_TEST(a_user_who_waits_for_several_replies_at_once_counts_once),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
