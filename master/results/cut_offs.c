#include "master/results/cut_offs.h"

#include "common/stats/label.h"

typedef struct {
    int64_t second;
    uint64_t group;
    char *method, *name;
    histogram_t waits, users;
} pending_t;

struct cut_offs {
    GPtrArray *pending;
};

static void pending_free(void *pointer)
{
    pending_t *pending = pointer;
    g_free(pending->method);
    g_free(pending->name);
    histogram_clear(&pending->waits);
    histogram_clear(&pending->users);
    g_free(pending);
}

cut_offs_t *cut_offs_new(void)
{
    cut_offs_t *self = g_new(cut_offs_t, 1);
    self->pending = g_ptr_array_new_with_free_func(pending_free);
    return self;
}

void cut_offs_destroy(cut_offs_t **self)
{
    if (*self)
        g_ptr_array_unref((*self)->pending);
    g_clear_pointer(self, g_free);
}

void cut_offs_add(cut_offs_t *self, const delta_t *delta, int64_t second)
{
    for (size_t i = 0; i < delta_count(delta, DELTA_REQUESTS); i++) {
        const delta_request_t *request = delta_at(delta, DELTA_REQUESTS, i);
        if (request->cut_off.count == 0 && request->held.count == 0)
            continue;
        pending_t *pending = g_new(pending_t, 1);
        *pending = (pending_t){.second = second,
                               .group = request->group,
                               .method = label_new(request->method),
                               .name = label_new(request->name)};
        histogram_add(&pending->waits, &request->cut_off);
        histogram_add(&pending->users, &request->held);
        g_ptr_array_add(self->pending, pending);
    }
}

static void judge(const pending_t *pending, tables_t *tables, cut_offs_hung_fn *report,
                  void *context)
{
    delta_request_t request = {.group = pending->group,
                               .method = view_of(pending->method),
                               .name = view_of(pending->name)};
    usec_t limit = MAX(tables_slowest_success(tables, &request), DELTA_SHORTEST_HANG);
    request.cut_off = histogram_pack_above(&pending->waits, limit);
    request.held = histogram_pack_above(&pending->users, tables_usual_wait(tables, &request));
    if (request.cut_off.count + request.held.count > 0)
        report(context, &request, pending->second);
    packed_histogram_clear(&request.cut_off);
    packed_histogram_clear(&request.held);
}

void cut_offs_judge(cut_offs_t *self, tables_t *tables, int64_t until, cut_offs_hung_fn *report,
                    void *context)
{
    for (guint i = self->pending->len; i-- > 0;) {
        const pending_t *pending = self->pending->pdata[i];
        if (pending->second < until) {
            judge(pending, tables, report, context);
            g_ptr_array_remove_index_fast(self->pending, i);
        }
    }
}
