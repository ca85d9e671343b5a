#include "common/plan/graph.h"

/* Each array is NULL until it has an entry. */
typedef struct {
    GArray *dependencies, *dependents;
} node_t;

struct graph {
    node_t *nodes;
    size_t node_count;
    GHashTable *edges;
};

graph_t *graph_new(size_t node_count)
{
    graph_t *self = g_new(graph_t, 1);
    *self = (graph_t){g_new0(node_t, node_count), node_count, g_hash_table_new(NULL, NULL)};
    return self;
}

void graph_destroy(graph_t **self)
{
    graph_t *graph = g_steal_pointer(self);
    if (!graph)
        return;
    for (size_t i = 0; i < graph->node_count; i++) {
        g_clear_pointer(&graph->nodes[i].dependencies, g_array_unref);
        g_clear_pointer(&graph->nodes[i].dependents, g_array_unref);
    }
    g_hash_table_unref(graph->edges);
    g_free(graph->nodes);
    g_free(graph);
}

static void append(GArray **list, uint32_t node)
{
    if (!*list)
        *list = g_array_new(FALSE, FALSE, sizeof node);
    g_array_append_val(*list, node);
}

void graph_add(graph_t *self, uint32_t node, uint32_t dependency)
{
    if (!g_hash_table_add(self->edges, GSIZE_TO_POINTER(node * self->node_count + dependency)))
        return;
    append(&self->nodes[node].dependencies, dependency);
    append(&self->nodes[dependency].dependents, node);
}

size_t graph_node_count(const graph_t *self)
{
    return self->node_count;
}

static graph_nodes_t nodes_of(const GArray *list)
{
    return list ? (graph_nodes_t){&g_array_index(list, uint32_t, 0), list->len}
                : (graph_nodes_t){0};
}

graph_nodes_t graph_dependencies(const graph_t *self, uint32_t node)
{
    return nodes_of(self->nodes[node].dependencies);
}

graph_nodes_t graph_dependents(const graph_t *self, uint32_t node)
{
    return nodes_of(self->nodes[node].dependents);
}

bool graph_is_independent(const graph_t *self, uint32_t node)
{
    return !self->nodes[node].dependencies && !self->nodes[node].dependents;
}

typedef struct {
    int priority;
    uint32_t node;
    size_t waits_for;
} candidate_t;

static int compare_candidates(const void *left, const void *right, G_GNUC_UNUSED void *context)
{
    const candidate_t *a = left;
    const candidate_t *b = right;
    if (a->priority != b->priority)
        return a->priority < b->priority ? -1 : 1;
    return (a->node > b->node) - (a->node < b->node);
}

static void offer(GSequence *ready, candidate_t *candidate)
{
    if (candidate->waits_for == 0)
        g_sequence_insert_sorted(ready, candidate, compare_candidates, NULL);
}

uint32_t *graph_order(const graph_t *self, const int *priorities)
{
    g_autofree candidate_t *candidates = g_new(candidate_t, self->node_count);
    g_autoptr(GSequence) ready = g_sequence_new(NULL);
    for (uint32_t node = 0; node < self->node_count; node++) {
        candidates[node] = (candidate_t){priorities ? priorities[node] : 0, node,
                                         graph_dependencies(self, node).count};
        offer(ready, &candidates[node]);
    }

    uint32_t *order = g_new0(uint32_t, self->node_count);
    for (size_t placed = 0; !g_sequence_is_empty(ready); placed++) {
        GSequenceIter *first = g_sequence_get_begin_iter(ready);
        order[placed] = ((const candidate_t *)g_sequence_get(first))->node;
        g_sequence_remove(first);
        graph_nodes_t dependents = graph_dependents(self, order[placed]);
        for (size_t i = 0; i < dependents.count; i++) {
            candidates[dependents.nodes[i]].waits_for--;
            offer(ready, &candidates[dependents.nodes[i]]);
        }
    }
    return order;
}
