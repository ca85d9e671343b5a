#include <setjmp.h>
#include <stdarg.h>
#include <stddef.h>
#include <stdint.h>

#include <cmocka.h>
#include <glib.h>
#include <math.h>
#include <stdbool.h>

#include "common/base/rng.h"
#include "common/plan/class_mix.h"

enum { MAX_CLASSES = 40 };

/* Still's method as defined, in whole numbers. */
typedef struct {
    size_t count;
    int64_t weights[MAX_CLASSES], pending[MAX_CLASSES], total, filled;
} reference_t;

static bool can_stay_within_quota(const reference_t *self)
{
    for (int64_t ahead = 0; ahead <= self->total; ahead++) {
        int64_t owed = 0;
        for (size_t i = 0; i < self->count; i++)
            owed +=
                MAX((self->filled + ahead) * self->weights[i] / self->total - self->pending[i], 0);
        if (owed > ahead)
            return false;
    }
    return true;
}

static size_t reference_next(reference_t *self)
{
    size_t best = SIZE_MAX;
    self->filled++;
    for (size_t i = 0; i < self->count; i++) {
        if (self->pending[i] * self->total >= self->filled * self->weights[i])
            continue;
        if (best != SIZE_MAX && (2 * self->pending[i] + 1) * self->weights[best] >=
                                    (2 * self->pending[best] + 1) * self->weights[i])
            continue;
        self->pending[i]++;
        best = can_stay_within_quota(self) ? i : best;
        self->pending[i]--;
    }
    self->pending[best]++;
    return best;
}

static void assert_sequence(const class_mix_share_t *shares, size_t count, const char *expected)
{
    class_mix_t *mix = class_mix_new(shares, count);
    g_autofree char *actual = g_strdup(expected);
    for (char *at = actual; *at; at++) {
        uint32_t share = class_mix_next(mix);
        *at = (char)(share == CLASS_MIX_END ? '.' : 'a' + share);
    }
    assert_string_equal(actual, expected);
    class_mix_destroy(&mix);
}

static void assert_within_quota(const class_mix_share_t *shares, size_t count, int64_t seats)
{
    int64_t pending[MAX_CLASSES] = {0};
    long double total = 0;
    for (size_t i = 0; i < count; i++)
        total += shares[i].weight;
    class_mix_t *mix = class_mix_new(shares, count);
    long double worst = 0;
    for (int64_t seat = 1; seat <= seats; seat++) {
        pending[class_mix_next(mix)]++;
        for (size_t i = 0; i < count; i++)
            worst = MAX(worst, fabsl(pending[i] - seat * (shares[i].weight / total)));
    }
    assert_true(worst < 1);
    class_mix_destroy(&mix);
}

static void weights_interleave_and_ties_go_to_the_earlier_class(G_GNUC_UNUSED void **state)
{
    assert_sequence((class_mix_share_t[]){{3, 0}, {1, 0}}, 2, "aabaaabaaa");
    assert_sequence((class_mix_share_t[]){{0.3, 0}, {0.1, 0}}, 2, "aabaaabaaa");
    assert_sequence((class_mix_share_t[]){{1, 0}, {0, 0}, {1, 0}, {1, 0}}, 4, "acdacd");
}

static void fixed_counts_come_first_and_interleaved(G_GNUC_UNUSED void **state)
{
    assert_sequence((class_mix_share_t[]){{1, 0}, {9, 2}, {1, 0}, {9, 2}}, 4, "bdbdacac");
    assert_sequence((class_mix_share_t[]){{1, 1}, {1, 4}}, 2, "bbabb..");
    assert_sequence(NULL, 0, "..");
}

static void the_order_matches_the_definition(G_GNUC_UNUSED void **state)
{
    for (uint64_t seed = 0; seed < 300; seed++) {
        rng_t rng = rng_seeded(seed, 0);
        reference_t reference = {.count = 1 + rng_below(&rng, 9)};
        class_mix_share_t shares[MAX_CLASSES] = {0};
        for (size_t i = 0; i < reference.count; i++) {
            uint64_t heavy = seed % 10 == 0 ? 400 : 40;
            reference.weights[i] = 1 + (int64_t)rng_below(&rng, rng_below(&rng, 3) ? 3 : heavy);
            reference.total += reference.weights[i];
            shares[i].weight = (double)reference.weights[i] / (seed % 2 ? 10 : 3);
        }
        class_mix_t *mix = class_mix_new(shares, reference.count);
        for (int64_t seat = 0; seat < reference.total + 20; seat++)
            assert_int_equal(class_mix_next(mix), reference_next(&reference));
        class_mix_destroy(&mix);
    }
}

static void every_prefix_is_within_quota_for_any_weights(G_GNUC_UNUSED void **state)
{
    for (uint64_t seed = 0; seed < 60; seed++) {
        rng_t rng = rng_seeded(seed, 1);
        class_mix_share_t shares[MAX_CLASSES] = {0};
        size_t count = 1 + rng_below(&rng, MAX_CLASSES);
        for (size_t i = 0; i < count; i++)
            shares[i].weight = pow(10, rng_uniform(&rng) * (double)(seed % 8));
        assert_within_quota(shares, count, 5000);
    }
    assert_within_quota((class_mix_share_t[]){{1e5, 0}, {1, 0}, {1, 0}, {1.5, 0}, {7e4, 0}}, 5,
                        500000);
    assert_within_quota((class_mix_share_t[]){{1e308, 0}, {1e-300, 0}, {1e308, 0}}, 3, 1000);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(weights_interleave_and_ties_go_to_the_earlier_class),
        cmocka_unit_test(fixed_counts_come_first_and_interleaved),
        cmocka_unit_test(the_order_matches_the_definition),
        cmocka_unit_test(every_prefix_is_within_quota_for_any_weights),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
