/* The pool of buffers, and receive timestamps across steps of the wall clock. */
#include "tests/support/test.h"
#include "worker/net/buffer.h"
#include "worker/net/stamps.h"

#define WALL (1700000000 * SECOND)

static void a_burst_of_buffers_is_reused_and_then_given_back(G_GNUC_UNUSED void **state)
{
    enum { COUNT = 20, SIZE = 140000 };
    buffer_t buffers[COUNT] = {0};
    buffer_pool_open();
    for (size_t i = 0; i < COUNT; i++)
        buffer_reserve(&buffers[i], SIZE);
    size_t capacity = buffers[0].capacity;
    const char *last = buffers[COUNT - 1].data;
    assert_in_range(capacity, SIZE, SIZE * 5 / 4);
    for (size_t i = 0; i < COUNT; i++)
        buffer_release(&buffers[i]);
    buffer_pool_trim();
    assert_int_equal(buffer_pool_size(), COUNT * capacity);

    buffer_reserve(&buffers[0], SIZE - 1);
    assert_ptr_equal(buffers[0].data, last);
    buffer_release(&buffers[0]);
    buffer_pool_trim();
    assert_int_equal(buffer_pool_size(), capacity);
    buffer_pool_close();
    assert_int_equal(buffer_pool_size(), 0);
}

static void the_pool_keeps_no_more_than_its_limit(G_GNUC_UNUSED void **state)
{
    buffer_t buffers[6] = {0};
    buffer_pool_open();
    for (size_t i = 0; i < G_N_ELEMENTS(buffers); i++)
        buffer_reserve(&buffers[i], BUFFER_MAX_POOLED_BYTES / 4);
    for (size_t i = 0; i < G_N_ELEMENTS(buffers); i++)
        buffer_release(&buffers[i]);
    assert_int_equal(buffer_pool_size(), BUFFER_MAX_POOLED_BYTES);
    buffer_pool_close();
}

/* A request is sent, the clock is stepped at some time, and the reply arrives and is read. */
static void no_step_of_the_wall_clock_shortens_a_latency(G_GNUC_UNUSED void **state)
{
    rng_t rng = rng_seeded(1, 0);
    const usec_t sent = 100 * SECOND;
    for (int trial = 0; trial < 100000; trial++) {
        usec_t size = 20 + (usec_t)rng_below(&rng, trial % 2 ? HOUR : 50 * MILLISECOND);
        usec_t step = rng_below(&rng, 2) ? size : -size;
        usec_t arrived = sent + (usec_t)rng_below(&rng, 20 * MILLISECOND);
        usec_t read = arrived + (usec_t)rng_below(&rng, 20 * MILLISECOND);
        usec_t stepped = sent + 1 + (usec_t)rng_below(&rng, (uint64_t)(read - sent + 1));
        stamps_t stamps = {0};
        stamps_note(&stamps, SECOND, WALL);
        stamps_note(&stamps, sent, WALL);
        stamps_note(&stamps, read, WALL + (stepped <= read ? step : 0));
        usec_t found =
            stamps_convert(&stamps, WALL + arrived + (stepped <= arrived ? step : 0), sent);
        assert_in_range(found, arrived, read);
        if (size > read - sent + 2 * STAMPS_NOISE)
            assert_int_equal(found, arrived);
    }
}

static void a_stamp_that_cannot_be_true_gives_the_time_of_reading(G_GNUC_UNUSED void **state)
{
    stamps_t stamps = {0};
    stamps_note(&stamps, 100 * SECOND, WALL);
    stamps_note(&stamps, 102 * SECOND, WALL);
    assert_int_equal(stamps_convert(&stamps, WALL + 101 * SECOND, 100 * SECOND), 101 * SECOND);
    assert_int_equal(stamps_convert(&stamps, WALL + 99 * SECOND, 100 * SECOND), 102 * SECOND);
    assert_int_equal(stamps_convert(&stamps, WALL + 103 * SECOND, 100 * SECOND), 102 * SECOND);
    assert_int_equal(stamps_convert(&stamps, 0, 100 * SECOND), 102 * SECOND);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(a_burst_of_buffers_is_reused_and_then_given_back),
        cmocka_unit_test(the_pool_keeps_no_more_than_its_limit),
        cmocka_unit_test(no_step_of_the_wall_clock_shortens_a_latency),
        cmocka_unit_test(a_stamp_that_cannot_be_true_gives_the_time_of_reading),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
