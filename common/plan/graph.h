/* The dependency graph of a class's steps, or of a plan's groups. Nodes are numbered from 0. */
#pragma once

#include <glib.h>
#include <stdbool.h>
#include <stdint.h>

enum { GRAPH_MAX_CYCLES = 100 };

typedef struct graph graph_t;

typedef struct {
    const uint32_t *nodes;
    size_t count;
} graph_nodes_t;

graph_t *graph_new(size_t node_count);
void graph_destroy(graph_t **self);

/* Makes `node` wait for `dependency`. Adding an edge again changes nothing. */
void graph_add(graph_t *self, uint32_t node, uint32_t dependency);

size_t graph_node_count(const graph_t *self);
graph_nodes_t graph_dependencies(const graph_t *self, uint32_t node);
graph_nodes_t graph_dependents(const graph_t *self, uint32_t node);

/* A node with no edge either way belongs to the parallel list, the rest to the sequential list. */
bool graph_is_independent(const graph_t *self, uint32_t node);

/* The cycles, each a GArray of uint32_t that follows dependencies and ends on its first node.
 * Nodes that merely depend on a cycle appear in none. Empty when there is no cycle.
 * Each starts at its lowest node. A set of nodes that all reach one another can hold
 * exponentially many cycles, so each such set gives at most GRAPH_MAX_CYCLES. */
GPtrArray *graph_cycles(const graph_t *self);

/* Every node of an acyclic graph, after its dependencies. Among those that are ready, the lowest
 * priority (NULL: all equal) goes first, then the lowest number. The caller frees the array. */
uint32_t *graph_order(const graph_t *self, const int *priorities);
