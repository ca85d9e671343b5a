#include "tests/support/test.h"

#include "common/plan/class_mix.h"
#include "master/load/split.h"

enum { MAX_SEATS = 400, MAX_WORKERS = 40, MAX_CLASSES = 30, TRIALS = 1500 };

typedef struct {
    uint32_t owners[MAX_SEATS], classes[MAX_SEATS];
    bool available[MAX_WORKERS];
    split_t split;
} layout_t;

static void lay_out(layout_t *layout, size_t seats, size_t workers, const double *weights,
                    size_t classes)
{
    *layout = (layout_t){
        .split = {layout->owners, layout->classes, seats, classes, layout->available, MAX_WORKERS}};
    class_mix_share_t shares[MAX_CLASSES];
    for (size_t i = 0; i < classes; i++)
        shares[i] = (class_mix_share_t){.weight = weights ? weights[i] : 1};
    class_mix_t *mix = class_mix_new(shares, classes);
    for (size_t seat = 0; seat < seats; seat++) {
        layout->classes[seat] = class_mix_next(mix);
        layout->owners[seat] = SPLIT_NOBODY;
    }
    class_mix_destroy(&mix);
    memset(layout->available, true, workers);
    split_deal(&layout->split, 0);
}

static void lay_out_at_random(layout_t *layout, rng_t *rng, size_t workers)
{
    double weights[4];
    for (size_t i = 0; i < G_N_ELEMENTS(weights); i++)
        weights[i] = (double)(1 + rng_below(rng, 5));
    lay_out(layout, 1 + rng_below(rng, MAX_SEATS), workers, weights, 1 + rng_below(rng, 4));
}

static size_t pending(const layout_t *layout, uint32_t worker, size_t seats, uint32_t class)
{
    size_t count = 0;
    for (size_t seat = 0; seat < seats; seat++)
        count += layout->owners[seat] == worker &&
                 (class == SPLIT_NOBODY || layout->classes[seat] == class);
    return count;
}

static void assert_even(const layout_t *layout, size_t seats)
{
    size_t workers = 0, total = 0;
    for (uint32_t worker = 0; worker < MAX_WORKERS; worker++)
        workers += layout->available[worker];
    for (uint32_t worker = 0; worker < MAX_WORKERS; worker++) {
        size_t share = pending(layout, worker, seats, SPLIT_NOBODY);
        if (layout->available[worker])
            assert_in_range(share, seats / workers, (seats + workers - 1) / workers);
        total += layout->available[worker] ? share : 0;
    }
    assert_int_equal(total, seats);
}

static size_t moves_between(const layout_t *before, const layout_t *after, size_t seats)
{
    size_t moves = 0;
    for (size_t seat = 0; seat < seats; seat++)
        moves += before->owners[seat] != after->owners[seat];
    return moves;
}

static void ten_users_on_three_workers_are_4_3_3(void **state)
{
    (void)state;
    layout_t layout;
    lay_out(&layout, 10, 3, NULL, 1);
    for (size_t seat = 0; seat < 10; seat++)
        assert_int_equal(layout.owners[seat], seat % 3);
}

static void thirty_classes_on_sixteen_workers_each_get_a_user(void **state)
{
    (void)state;
    layout_t layout;
    lay_out(&layout, 30, 16, NULL, 30);
    uint32_t classes = 0, pairs = 0;
    for (size_t seat = 0; seat < 30; seat++)
        classes |= 1U << layout.classes[seat];
    for (uint32_t worker = 0; worker < 16; worker++)
        pairs += pending(&layout, worker, 30, SPLIT_NOBODY) == 2;
    assert_int_equal(classes, (1U << 30) - 1);
    assert_int_equal(pairs, 14);
}

/* So a shrink, which empties the last seats, needs to start nobody. */
static void every_prefix_is_even(void **state)
{
    (void)state;
    rng_t rng = {1};
    for (int trial = 0; trial < TRIALS; trial++) {
        layout_t layout;
        lay_out_at_random(&layout, &rng, 1 + rng_below(&rng, MAX_WORKERS));
        assert_even(&layout, layout.split.seat_count);
        assert_even(&layout, rng_below(&rng, layout.split.seat_count));
    }
}

static void growing_moves_nobody(void **state)
{
    (void)state;
    rng_t rng = {2};
    for (int trial = 0; trial < TRIALS; trial++) {
        layout_t layout, before;
        lay_out_at_random(&layout, &rng, 1 + rng_below(&rng, MAX_WORKERS));
        before = layout;
        size_t running = rng_below(&rng, layout.split.seat_count + 1);
        if (trial % 2)
            split_deal(&layout.split, running);
        else
            split_rebalance(&layout.split, running, layout.split.seat_count);
        assert_int_equal(moves_between(&before, &layout, running), 0);
        assert_even(&layout, layout.split.seat_count);
    }
}

static void classes_are_mixed_on_each_worker(void **state)
{
    (void)state;
    for (size_t workers = 2; workers <= 8; workers++) {
        for (size_t classes = 2; classes <= 4; classes++) {
            layout_t layout;
            lay_out(&layout, workers * classes * 10, workers, NULL, classes);
            for (uint32_t i = 0; i < workers * classes; i++)
                assert_in_range(pending(&layout, i / classes, layout.split.seat_count, i % classes),
                                9, 11);
        }
    }
}

static void a_second_worker_takes_some_of_each_class(void **state)
{
    (void)state;
    layout_t layout;
    lay_out(&layout, 40, 1, NULL, 2);
    layout.available[1] = true;
    split_rebalance(&layout.split, 40, 40);
    assert_int_equal(pending(&layout, 1, 40, 0), 10);
    assert_int_equal(pending(&layout, 1, 40, 1), 10);
    for (size_t seats = 1; seats <= 40; seats++)
        assert_even(&layout, seats);
}

static void joining_and_leaving_move_the_fewest(void **state)
{
    (void)state;
    rng_t rng = {3};
    for (int trial = 0; trial < TRIALS / 5; trial++) {
        layout_t layout;
        size_t workers = 1 + rng_below(&rng, 12);
        lay_out_at_random(&layout, &rng, workers);
        size_t seats = layout.split.seat_count;
        for (int change = 0; change < 10; change++) {
            layout_t before = layout;
            uint32_t worker = 1 + (uint32_t)rng_below(&rng, 15);
            bool joins = layout.available[worker] = !layout.available[worker];
            workers += joins ? 1 : -1;
            split_rebalance(&layout.split, seats, seats);
            assert_even(&layout, seats);
            assert_int_equal(moves_between(&before, &layout, seats),
                             joins ? seats / workers
                                   : pending(&before, worker, seats, SPLIT_NOBODY));
        }
    }
}

static void a_worker_that_joins_early_in_a_ramp_moves_nobody(void **state)
{
    (void)state;
    layout_t layout, before;
    lay_out(&layout, 30, 1, NULL, 1);
    before = layout;
    layout.available[1] = true;
    split_rebalance(&layout.split, 12, 30);
    assert_int_equal(moves_between(&before, &layout, 12), 0);
    assert_even(&layout, 30);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(ten_users_on_three_workers_are_4_3_3),
        cmocka_unit_test(thirty_classes_on_sixteen_workers_each_get_a_user),
        cmocka_unit_test(every_prefix_is_even),
        cmocka_unit_test(growing_moves_nobody),
        cmocka_unit_test(classes_are_mixed_on_each_worker),
        cmocka_unit_test(a_second_worker_takes_some_of_each_class),
        cmocka_unit_test(joining_and_leaving_move_the_fewest),
        cmocka_unit_test(a_worker_that_joins_early_in_a_ramp_moves_nobody),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
