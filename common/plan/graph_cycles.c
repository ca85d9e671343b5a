/* Tarjan's algorithm finds the knots (strongly connected components that hold a cycle), and
 * Johnson's lists the cycles of each, in linear time for each cycle. Neither recurses. */
#include "common/plan/graph.h"

typedef struct {
    size_t scope; /* the search follows only edges into its current scope */
    uint32_t visit, low;
    bool blocked;
    GSList *waiters; /* to be unblocked with this node */
} mark_t;

typedef struct {
    uint32_t node;
    size_t next_edge;
    bool found_cycle;
} frame_t;

typedef struct {
    const graph_t *graph;
    mark_t *marks;
    size_t scope;
    frame_t *path;
    size_t depth;
    uint32_t *stack;
    size_t stack_size;
    uint32_t visits;
    GPtrArray *cycles;
} search_t;

static GArray *nodes_new(void)
{
    return g_array_new(FALSE, FALSE, sizeof(uint32_t));
}

static graph_nodes_t nodes_from(const GArray *list, size_t first)
{
    return (graph_nodes_t){&g_array_index(list, uint32_t, first), list->len - first};
}

static int compare_nodes(const void *left, const void *right)
{
    uint32_t a = *(const uint32_t *)left;
    uint32_t b = *(const uint32_t *)right;
    return (a > b) - (a < b);
}

static void restrict_to(search_t *self, graph_nodes_t nodes)
{
    self->scope++;
    self->visits = 0;
    for (size_t i = 0; i < nodes.count; i++) {
        mark_t *mark = &self->marks[nodes.nodes[i]];
        g_slist_free(mark->waiters);
        *mark = (mark_t){.scope = self->scope};
    }
}

static bool follow_edge(const search_t *self, frame_t *frame, uint32_t *target)
{
    graph_nodes_t edges = graph_dependencies(self->graph, frame->node);
    while (frame->next_edge < edges.count) {
        *target = edges.nodes[frame->next_edge++];
        if (self->marks[*target].scope == self->scope)
            return true;
    }
    return false;
}

static bool depends_on_itself(const graph_t *graph, uint32_t node)
{
    graph_nodes_t edges = graph_dependencies(graph, node);
    for (size_t i = 0; i < edges.count; i++) {
        if (edges.nodes[i] == node)
            return true;
    }
    return false;
}

static void tarjan_enter(search_t *self, uint32_t node)
{
    self->marks[node].visit = self->marks[node].low = ++self->visits;
    self->path[self->depth++] = (frame_t){.node = node};
    self->stack[self->stack_size++] = node;
}

/* Takes a finished component off the stack and out of scope. */
static void take_component(search_t *self, uint32_t root, GQueue *knots)
{
    size_t end = self->stack_size;
    do
        self->marks[self->stack[--self->stack_size]].scope = 0;
    while (self->stack[self->stack_size] != root);

    size_t size = end - self->stack_size;
    if (size == 1 && !depends_on_itself(self->graph, root))
        return;
    GArray *knot = g_array_append_vals(nodes_new(), &self->stack[self->stack_size], (guint)size);
    g_array_sort(knot, compare_nodes);
    g_queue_push_tail(knots, knot);
}

static void tarjan_step(search_t *self, GQueue *knots)
{
    frame_t *frame = &self->path[self->depth - 1];
    mark_t *mark = &self->marks[frame->node];
    uint32_t target = 0;
    if (follow_edge(self, frame, &target)) {
        if (self->marks[target].visit == 0)
            tarjan_enter(self, target);
        else
            mark->low = MIN(mark->low, self->marks[target].visit);
        return;
    }
    self->depth--;
    if (mark->low == mark->visit) {
        take_component(self, frame->node, knots);
    } else {
        mark_t *parent = &self->marks[frame[-1].node];
        parent->low = MIN(parent->low, mark->low);
    }
}

/* Adds each knot among these nodes to `knots`, as a sorted GArray. */
static void find_knots(search_t *self, graph_nodes_t nodes, GQueue *knots)
{
    restrict_to(self, nodes);
    for (size_t i = 0; i < nodes.count; i++) {
        if (self->marks[nodes.nodes[i]].visit == 0)
            tarjan_enter(self, nodes.nodes[i]);
        while (self->depth > 0)
            tarjan_step(self, knots);
    }
}

static void johnson_enter(search_t *self, uint32_t node)
{
    self->marks[node].blocked = true;
    self->path[self->depth++] = (frame_t){.node = node};
}

static void unblock(search_t *self, mark_t *mark)
{
    mark->blocked = false;
    GSList *pending = g_steal_pointer(&mark->waiters);
    while (pending) {
        mark = &self->marks[GPOINTER_TO_UINT(pending->data)];
        pending = g_slist_delete_link(pending, pending);
        mark->blocked = false;
        pending = g_slist_concat(g_steal_pointer(&mark->waiters), pending);
    }
}

/* A node that led to no cycle stays blocked until one of its dependencies is freed. */
static void johnson_leave(search_t *self)
{
    frame_t *frame = &self->path[--self->depth];
    if (frame->found_cycle) {
        unblock(self, &self->marks[frame->node]);
        if (self->depth > 0)
            frame[-1].found_cycle = true;
        return;
    }
    frame->next_edge = 0;
    for (uint32_t target = 0; follow_edge(self, frame, &target);) {
        mark_t *mark = &self->marks[target];
        mark->waiters = g_slist_prepend(mark->waiters, GUINT_TO_POINTER(frame->node));
    }
}

static void record_path(search_t *self)
{
    GArray *cycle = nodes_new();
    for (size_t i = 0; i < self->depth; i++)
        g_array_append_val(cycle, self->path[i].node);
    g_ptr_array_add(self->cycles, g_array_append_val(cycle, self->path[0].node));
    self->path[self->depth - 1].found_cycle = true;
}

static void list_cycles_through_first(search_t *self, graph_nodes_t knot, size_t limit)
{
    restrict_to(self, knot);
    johnson_enter(self, knot.nodes[0]);
    while (self->depth > 0 && self->cycles->len < limit) {
        uint32_t target = 0;
        if (!follow_edge(self, &self->path[self->depth - 1], &target))
            johnson_leave(self);
        else if (target == knot.nodes[0])
            record_path(self);
        else if (!self->marks[target].blocked)
            johnson_enter(self, target);
    }
    self->depth = 0;
}

/* Takes over `whole`. */
static void list_cycles(search_t *self, GArray *whole)
{
    size_t limit = self->cycles->len + GRAPH_MAX_CYCLES;
    GQueue knots = G_QUEUE_INIT;
    for (GArray *knot = whole; knot; knot = g_queue_pop_head(&knots)) {
        list_cycles_through_first(self, nodes_from(knot, 0), limit);
        if (self->cycles->len < limit)
            find_knots(self, nodes_from(knot, 1), &knots);
        g_array_unref(knot);
    }
}

GPtrArray *graph_cycles(const graph_t *self)
{
    size_t count = graph_node_count(self);
    g_autofree mark_t *marks = g_new0(mark_t, count);
    g_autofree frame_t *path = g_new(frame_t, count);
    g_autofree uint32_t *stack = g_new(uint32_t, count);
    g_autofree uint32_t *all = g_new(uint32_t, count);
    for (uint32_t node = 0; node < count; node++)
        all[node] = node;

    search_t search = {.graph = self, .marks = marks, .path = path, .stack = stack};
    search.cycles = g_ptr_array_new_with_free_func((GDestroyNotify)g_array_unref);
    GQueue knots = G_QUEUE_INIT;
    find_knots(&search, (graph_nodes_t){all, count}, &knots);
    while (knots.length > 0)
        list_cycles(&search, g_queue_pop_head(&knots));
    for (size_t i = 0; i < count; i++)
        g_slist_free(marks[i].waiters);
    return search.cycles;
}
