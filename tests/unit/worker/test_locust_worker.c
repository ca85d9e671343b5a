#include <setjmp.h>
#include <stdarg.h>
#include <stddef.h>
#include <stdint.h>

#include <cmocka.h>

#include "worker/locust/report.h"
#include "worker/locust/seats.h"

enum { CLASSES = 3 };

typedef struct {
    plan_class_t classes[CLASSES];
    uint32_t indexes[CLASSES];
    plan_group_t group;
    plan_data_t data;
    plan_t plan;
    locust_seats_t *seats;
    GString *orders; /* "+ID" for each user seated, "-SEAT" for each removed */
} fixture_t;

static void record_order(void *context, message_t *order)
{
    const GArray *rows = order->seat.seats;
    for (size_t i = 0; i < rows->len; i++) {
        if (order->type == MESSAGE_SEAT)
            g_string_append_printf(context, "+%d",
                                   (int)g_array_index(rows, message_seat_row_t, i).user_id);
        else
            g_string_append_printf(context, "-%d", (int)g_array_index(rows, int64_t, i));
    }
    message_destroy(&order);
}

/* `accounts` is the text of a per_user file, or NULL. */
static void open_seats(fixture_t *self, locust_place_t place, int64_t admins, const char *accounts)
{
    *self =
        (fixture_t){.classes = {{.name = "browser", .share = {3, 0}},
                                {.name = "buyer", .share = {1, 0}},
                                {.name = "admin", .share = {0, admins}}},
                    .indexes = {0, 1, 2},
                    .group = {.classes = self->indexes, .class_count = CLASSES},
                    .data = {.path = "f.csv", .where = "s.lua:2", .mode = DATA_PER_USER},
                    .plan = {.classes = self->classes, .groups = &self->group, .data = &self->data},
                    .orders = g_string_new(NULL)};
    if (accounts) {
        g_autoptr(GBytes) text = g_bytes_new_static(accounts, strlen(accounts));
        self->data.table = table_new("f.csv", text, &(table_options_t){0}, NULL);
        self->plan.data_count = 1;
    }
    self->seats =
        locust_seats_new(&self->plan, place, (message_sink_t){record_order, self->orders});
}

static void close_seats(fixture_t *self)
{
    locust_seats_destroy(&self->seats);
    table_destroy(&self->data.table);
    g_string_free(self->orders, TRUE);
}

static bool spawn(fixture_t *self, size_t browsers, size_t others)
{
    g_autoptr(GHashTable) users = g_hash_table_new(g_str_hash, g_str_equal);
    if (browsers > 0)
        g_hash_table_insert(users, "browser", GSIZE_TO_POINTER(browsers));
    g_hash_table_insert(users, "Anyone", GSIZE_TO_POINTER(others));
    bool fits = locust_seats_want(self->seats, users, NULL);
    locust_seats_arrange(self->seats);
    return fits;
}

static void note(fixture_t *self, user_event_kind_t kind, int64_t seat)
{
    g_autoptr(GArray) events = g_array_new(FALSE, FALSE, sizeof(message_user_row_t));
    g_array_append_vals(events, &(message_user_row_t){.kind = kind, .seat = seat}, 1);
    locust_seats_note(self->seats, events);
    locust_seats_arrange(self->seats);
}

static void assert_users(const fixture_t *self, int64_t browsers, int64_t buyers, int64_t admins)
{
    assert_int_equal(locust_seats_users(self->seats, 0), browsers);
    assert_int_equal(locust_seats_users(self->seats, 1), buyers);
    assert_int_equal(locust_seats_users(self->seats, 2), admins);
}

static void
named_classes_get_their_counts_and_the_rest_follow_the_weights(G_GNUC_UNUSED void **state)
{
    fixture_t fixture;
    open_seats(&fixture, (locust_place_t){1, 2}, 3, NULL);
    spawn(&fixture, 0, 9);
    assert_users(&fixture, 6, 2, 1);
    spawn(&fixture, 0, 5);
    assert_users(&fixture, 3, 1, 1);
    spawn(&fixture, 2, 5);
    assert_users(&fixture, 2, 4, 1);
    close_seats(&fixture);
}

static void a_row_is_reused_only_once_its_user_has_left(G_GNUC_UNUSED void **state)
{
    fixture_t fixture;
    open_seats(&fixture, (locust_place_t){1, 2}, 0, "n\n1\n2\n3\n4\n5\n");
    assert_true(spawn(&fixture, 2, 0) && spawn(&fixture, 1, 0) && spawn(&fixture, 2, 0));
    assert_string_equal(fixture.orders->str, "+2+4-1");
    note(&fixture, USER_EVENT_RELEASED, 1);
    assert_false(spawn(&fixture, 3, 0));
    assert_string_equal(fixture.orders->str, "+2+4-1+4");
    close_seats(&fixture);
}

static void a_user_that_ends_is_neither_counted_nor_replaced(G_GNUC_UNUSED void **state)
{
    fixture_t fixture;
    open_seats(&fixture, (locust_place_t){2, 1}, 0, NULL);
    spawn(&fixture, 2, 0);
    note(&fixture, USER_EVENT_RETIRED, 0);
    spawn(&fixture, 2, 0);
    assert_users(&fixture, 1, 0, 0);
    assert_string_equal(fixture.orders->str, "+2000001+2000002");
    close_seats(&fixture);
}

static void response_times_are_rounded_as_locust_rounds_them(G_GNUC_UNUSED void **state)
{
    static const int64_t CASES[][2] = {
        {500, 0},      {1500, 2},      {2500, 2},       {99500, 100},      {105000, 100},
        {115000, 120}, {995000, 1000}, {3432000, 3400}, {10500000, 10000}, {158760000, 159000}};
    for (size_t i = 0; i < G_N_ELEMENTS(CASES); i++)
        assert_int_equal(locust_report_bucket(CASES[i][0]), CASES[i][1]);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(named_classes_get_their_counts_and_the_rest_follow_the_weights),
        cmocka_unit_test(a_row_is_reused_only_once_its_user_has_left),
        cmocka_unit_test(a_user_that_ends_is_neither_counted_nor_replaced),
        cmocka_unit_test(response_times_are_rounded_as_locust_rounds_them),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
