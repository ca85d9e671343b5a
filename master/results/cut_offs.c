#include "master/results/cut_offs.h"

#include "common/stats/label.h"

/* A healthy feed is always cut off in a gap, and now and then in its longest yet. */
enum { SILENCE_FACTOR = 2 };

typedef struct {
    int64_t second;
    uint64_t group;
    char *method, *name;
    bool is_stream;
    histogram_t cut_off, held, held_to_end;
} pending_t;

struct cut_offs {
    GPtrArray *pending;
    bool has_stall; /* a request hung */
};

static void pending_free(void *pointer)
{
    pending_t *pending = pointer;
    g_free(pending->method);
    g_free(pending->name);
    histogram_clear(&pending->cut_off);
    histogram_clear(&pending->held);
    histogram_clear(&pending->held_to_end);
    g_free(pending);
}

cut_offs_t *cut_offs_new(void)
{
    cut_offs_t *self = g_new0(cut_offs_t, 1);
    self->pending = g_ptr_array_new_with_free_func(pending_free);
    return self;
}

void cut_offs_destroy(cut_offs_t **self)
{
    if (*self)
        g_ptr_array_unref((*self)->pending);
    g_clear_pointer(self, g_free);
}

static void add(cut_offs_t *self, const delta_request_t *record, bool is_stream, int64_t second)
{
    if (record->cut_off.count + record->held.count + record->held_to_end.count == 0)
        return;
    pending_t *pending = g_new(pending_t, 1);
    *pending = (pending_t){.second = second,
                           .group = record->group,
                           .method = label_new(record->method),
                           .name = label_new(record->name),
                           .is_stream = is_stream};
    histogram_add(&pending->cut_off, &record->cut_off);
    histogram_add(&pending->held, &record->held);
    histogram_add(&pending->held_to_end, &record->held_to_end);
    g_ptr_array_add(self->pending, pending);
}

void cut_offs_add(cut_offs_t *self, const delta_t *delta, int64_t second)
{
    for (size_t i = 0; i < delta_count(delta, DELTA_REQUESTS); i++)
        add(self, delta_at(delta, DELTA_REQUESTS, i), false, second);
    for (size_t i = 0; i < delta_count(delta, DELTA_STREAMS); i++) {
        const delta_stream_t *stream = delta_at(delta, DELTA_STREAMS, i);
        delta_request_t record = {.group = stream->group,
                                  .method = stream->protocol,
                                  .name = stream->name,
                                  .cut_off = stream->cut_off,
                                  .held = stream->held};
        add(self, &record, true, second);
    }
}

static delta_request_t record_of(const pending_t *pending)
{
    return (delta_request_t){.group = pending->group,
                             .method = view_of(pending->method),
                             .name = view_of(pending->name)};
}

static usec_t longest_healthy_wait(const pending_t *pending, tables_t *tables)
{
    delta_request_t record = record_of(pending);
    usec_t longest =
        pending->is_stream
            ? SILENCE_FACTOR * tables_message_wait(tables, record.method, record.name, 100)
            : tables_slowest_success(tables, &record);
    return MAX(longest, DELTA_SHORTEST_HANG);
}

static void judge(const cut_offs_t *self, pending_t *pending, tables_t *tables,
                  cut_offs_hung_fn *report, void *context)
{
    delta_request_t record = record_of(pending);
    record.cut_off = histogram_pack_above(&pending->cut_off, longest_healthy_wait(pending, tables));
    if (pending->is_stream)
        histogram_add(&pending->held, &record.cut_off);
    /* Unless the server stalled, those that were cut off were slow, or in a moving queue. */
    if (self->has_stall)
        histogram_merge(&pending->held, &pending->held_to_end);
    usec_t usual = pending->is_stream ? tables_message_wait(tables, record.method, record.name, 99)
                                      : tables_usual_wait(tables, &record);
    record.held = histogram_pack_above(&pending->held, usual);
    if (record.cut_off.count + record.held.count > 0)
        report(context, &record, pending->is_stream, pending->second);
    packed_histogram_clear(&record.cut_off);
    packed_histogram_clear(&record.held);
}

void cut_offs_judge(cut_offs_t *self, tables_t *tables, int64_t until, cut_offs_hung_fn *report,
                    void *context)
{
    for (guint i = 0; i < self->pending->len; i++) {
        const pending_t *pending = self->pending->pdata[i];
        if (pending->second < until && !pending->is_stream &&
            pending->cut_off.max > longest_healthy_wait(pending, tables))
            self->has_stall = true;
    }
    for (guint i = self->pending->len; i-- > 0;) {
        pending_t *pending = self->pending->pdata[i];
        if (pending->second < until) {
            judge(self, pending, tables, report, context);
            g_ptr_array_remove_index_fast(self->pending, i);
        }
    }
}
