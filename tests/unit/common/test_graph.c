#include <setjmp.h>
#include <stdarg.h>
#include <stddef.h>
#include <stdint.h>

#include <cmocka.h>

#include "common/base/rng.h"
#include "common/plan/graph.h"

enum { SMALL = 8, HUGE_COUNT = 100000 };

typedef struct {
    uint32_t count;
    bool edges[SMALL][SMALL];
} matrix_t;

static graph_t *random_graph(rng_t *rng, matrix_t *matrix, bool acyclic)
{
    *matrix = (matrix_t){.count = (uint32_t)rng_below(rng, SMALL + 1)};
    graph_t *graph = graph_new(matrix->count);
    for (uint64_t edges = rng_below(rng, 3 * matrix->count + 1); edges > 0; edges--) {
        uint32_t from = (uint32_t)rng_below(rng, matrix->count);
        uint32_t to = (uint32_t)rng_below(rng, matrix->count);
        if (acyclic && (from ^ 5) <= (to ^ 5))
            continue;
        matrix->edges[from][to] = true;
        graph_add(graph, from, to);
    }
    return graph;
}

/* Tries every path of letters that keeps above its first. */
static void extend_path(const matrix_t *matrix, const char *path, GHashTable *cycles)
{
    for (char next = path[0]; next < (char)('a' + matrix->count); next++) {
        if (!matrix->edges[path[strlen(path) - 1] - 'a'][next - 'a'])
            continue;
        g_autofree char *longer = g_strdup_printf("%s%c", path, next);
        if (next == path[0])
            g_hash_table_add(cycles, g_steal_pointer(&longer));
        else if (!strchr(path, next))
            extend_path(matrix, longer, cycles);
    }
}

static void cycles_match_a_search_of_every_path(G_GNUC_UNUSED void **state)
{
    for (uint64_t seed = 0; seed < 3000; seed++) {
        rng_t rng = rng_seeded(seed, 0);
        matrix_t matrix;
        graph_t *graph = random_graph(&rng, &matrix, false);
        g_autoptr(GHashTable) expected =
            g_hash_table_new_full(g_str_hash, g_str_equal, g_free, NULL);
        for (uint32_t node = 0; node < matrix.count; node++)
            extend_path(&matrix, (char[]){(char)('a' + node), '\0'}, expected);

        g_autoptr(GPtrArray) cycles = graph_cycles(graph);
        assert_true(cycles->len >= MIN(g_hash_table_size(expected), GRAPH_MAX_CYCLES));
        for (size_t i = 0; i < cycles->len; i++) {
            const GArray *cycle = cycles->pdata[i];
            char path[SMALL + 2] = "";
            for (size_t j = 0; j < cycle->len; j++)
                path[j] = (char)('a' + g_array_index(cycle, uint32_t, j));
            assert_true(g_hash_table_remove(expected, path));
        }
        graph_destroy(&graph);
    }
}

static uint32_t first_ready(const matrix_t *matrix, const int *priorities, const bool *done)
{
    uint32_t best = SMALL;
    for (uint32_t node = 0; node < matrix->count; node++) {
        bool ready = !done[node];
        for (uint32_t other = 0; other < matrix->count; other++)
            ready &= !matrix->edges[node][other] || done[other];
        if (ready && (best == SMALL || priorities[node] < priorities[best]))
            best = node;
    }
    return best;
}

static void the_order_takes_the_lowest_ready_priority(G_GNUC_UNUSED void **state)
{
    for (uint64_t seed = 0; seed < 2000; seed++) {
        rng_t rng = rng_seeded(seed, 1);
        matrix_t matrix;
        graph_t *graph = random_graph(&rng, &matrix, true);
        int priorities[SMALL];
        for (size_t i = 0; i < SMALL; i++)
            priorities[i] = (int[]){INT32_MIN, 0, 1, INT32_MAX}[rng_below(&rng, 4)];

        g_autofree uint32_t *order = graph_order(graph, priorities);
        bool done[SMALL] = {false};
        for (uint32_t i = 0; i < matrix.count; i++) {
            assert_int_equal(order[i], first_ready(&matrix, priorities, done));
            done[order[i]] = true;
        }
        graph_destroy(&graph);
    }
}

static void an_edge_is_kept_once_and_ties_both_ends(G_GNUC_UNUSED void **state)
{
    graph_t *graph = graph_new(3);
    graph_add(graph, 2, 0);
    graph_add(graph, 2, 0);
    assert_int_equal(graph_dependencies(graph, 2).count, 1);
    assert_int_equal(graph_dependents(graph, 0).count, 1);
    assert_int_equal(graph_dependents(graph, 0).nodes[0], 2);
    assert_false(graph_is_independent(graph, 0) || graph_is_independent(graph, 2));
    assert_true(graph_is_independent(graph, 1));
    graph_destroy(&graph);
}

static void a_long_chain_or_ring_needs_no_deep_stack(G_GNUC_UNUSED void **state)
{
    graph_t *graph = graph_new(HUGE_COUNT);
    for (uint32_t node = 0; node + 1 < HUGE_COUNT; node++)
        graph_add(graph, node, node + 1);
    g_autoptr(GPtrArray) none = graph_cycles(graph);
    assert_int_equal(none->len, 0);
    g_autofree uint32_t *order = graph_order(graph, NULL);
    assert_int_equal(order[0], HUGE_COUNT - 1);

    graph_add(graph, HUGE_COUNT - 1, 0);
    g_autoptr(GPtrArray) one = graph_cycles(graph);
    assert_int_equal(one->len, 1);
    assert_int_equal(((GArray *)one->pdata[0])->len, HUGE_COUNT + 1);
    graph_destroy(&graph);
}

static void a_dense_knot_is_capped_without_hiding_another(G_GNUC_UNUSED void **state)
{
    graph_t *graph = graph_new(201);
    for (uint32_t i = 0; i < 200 * 200; i++)
        graph_add(graph, i / 200, i % 200);
    graph_add(graph, 200, 200);
    graph_add(graph, 200, 0);
    g_autoptr(GPtrArray) cycles = graph_cycles(graph);
    assert_int_equal(cycles->len, GRAPH_MAX_CYCLES + 1);
    graph_destroy(&graph);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(cycles_match_a_search_of_every_path),
        cmocka_unit_test(the_order_takes_the_lowest_ready_priority),
        cmocka_unit_test(an_edge_is_kept_once_and_ties_both_ends),
        cmocka_unit_test(a_long_chain_or_ring_needs_no_deep_stack),
        cmocka_unit_test(a_dense_knot_is_capped_without_hiding_another),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
