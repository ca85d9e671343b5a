#include "master/results/cut_offs.h"

#include "common/stats/label.h"

typedef struct {
    int64_t second;
    uint64_t group;
    char *method, *name;
    histogram_t waits, failures;
} held_t;

struct cut_offs {
    GPtrArray *held;
};

static void held_free(void *pointer)
{
    held_t *held = pointer;
    g_free(held->method);
    g_free(held->name);
    histogram_clear(&held->waits);
    histogram_clear(&held->failures);
    g_free(held);
}

cut_offs_t *cut_offs_new(void)
{
    cut_offs_t *self = g_new(cut_offs_t, 1);
    self->held = g_ptr_array_new_with_free_func(held_free);
    return self;
}

void cut_offs_destroy(cut_offs_t **self)
{
    if (*self)
        g_ptr_array_unref((*self)->held);
    g_clear_pointer(self, g_free);
}

void cut_offs_add(cut_offs_t *self, const delta_t *delta, int64_t second)
{
    for (size_t i = 0; i < delta_count(delta, DELTA_REQUESTS); i++) {
        const delta_request_t *request = delta_at(delta, DELTA_REQUESTS, i);
        if (request->cut_off.count == 0 && request->failed.max <= DELTA_SHORTEST_HANG)
            continue;
        held_t *held = g_new(held_t, 1);
        *held = (held_t){.second = second,
                         .group = request->group,
                         .method = label_new(request->method),
                         .name = label_new(request->name)};
        histogram_add(&held->waits, &request->cut_off);
        histogram_add(&held->failures, &request->failed);
        g_ptr_array_add(self->held, held);
    }
}

static void judge(const held_t *held, tables_t *tables, cut_offs_hung_fn *report, void *context)
{
    delta_request_t request = {
        .group = held->group, .method = view_of(held->method), .name = view_of(held->name)};
    usec_t limit = MAX(tables_slowest_success(tables, &request), DELTA_SHORTEST_HANG);
    request.cut_off = histogram_pack_above(&held->waits, limit);
    request.failed = histogram_pack_above(&held->failures, limit);
    if (request.cut_off.count + request.failed.count > 0)
        report(context, &request, held->second);
    packed_histogram_clear(&request.cut_off);
    packed_histogram_clear(&request.failed);
}

void cut_offs_judge(cut_offs_t *self, tables_t *tables, int64_t until, cut_offs_hung_fn *report,
                    void *context)
{
    for (guint i = self->held->len; i-- > 0;) {
        const held_t *held = self->held->pdata[i];
        if (held->second < until) {
            judge(held, tables, report, context);
            g_ptr_array_remove_index_fast(self->held, i);
        }
    }
}
