#include "master/results/series/series.h"

enum {
    SHARED_POINTS = 21000, /* split evenly over all series */
    LEADERS = 20,          /* those that have the most points nevertheless */
    /* Past this many bytes, cells are packed with buckets four times as wide. */
    EXACT_BYTES = 16 << 20,
    THINNING_BITS = 2,
    LOOSE_BYTES = 1 << 20, /* that the open cells may waste in all, besides as much as they need */
    PACKED_PER_SECOND = 300,
};

struct series_store {
    const plan_t *plan;
    int64_t origin, settled, seconds;
    GPtrArray *all;
    int64_t next_ranking;
    GQueue untidy; /* the series that may have cells to join or pack */
    size_t bytes;
    cell_sum_t scratch;
};

static cell_t *cell_at(const series_t *self, size_t index)
{
    return &g_array_index(self->cells, cell_t, index);
}

int64_t series_width(int64_t seconds, int64_t points)
{
    int64_t width = 1;
    while (width * points < seconds)
        width *= 2;
    return width;
}

series_t *series_copy(const series_t *self)
{
    series_t *copy = g_memdup2(self, sizeof *self);
    copy->store = NULL;
    copy->cells = g_array_copy(self->cells);
    for (size_t i = 0; i < self->cells->len; i++)
        for (size_t time = 0; time < CELL_TIMES; time++)
            histogram_list_ref(cell_at(self, i)->times[time]);
    return copy;
}

void series_free(series_t *self)
{
    for (size_t i = 0; i < self->cells->len; i++)
        cell_clear(cell_at(self, i));
    g_array_unref(self->cells);
    g_free(self);
}

series_store_t *series_store_new(const plan_t *plan, int64_t origin)
{
    series_store_t *self = g_new(series_store_t, 1);
    *self = (series_store_t){.plan = plan, .origin = origin, .all = g_ptr_array_new()};
    return self;
}

void series_store_destroy(series_store_t **self_pointer)
{
    series_store_t *self = g_steal_pointer(self_pointer);
    if (!self)
        return;
    for (size_t i = 0; i < self->all->len; i++)
        series_free(self->all->pdata[i]);
    g_ptr_array_unref(self->all);
    g_queue_clear(&self->untidy);
    cell_sum_clear(&self->scratch);
    g_free(self);
}

int64_t series_store_origin(const series_store_t *self)
{
    return self->origin;
}

int64_t series_store_seconds(const series_store_t *self)
{
    return MAX(self->seconds, self->settled);
}

static int64_t even_share(const series_store_t *self)
{
    return CLAMP(SHARED_POINTS / self->all->len, 1, SERIES_MOST_POINTS);
}

series_t *series_store_open(series_store_t *self, series_kind_t kind, scope_t scope,
                            const name_table_key_t *key)
{
    bool covered = key && plan_covers(self->plan, scope, key);
    series_t *series = g_new(series_t, 1);
    g_ptr_array_add(self->all, series);
    *series = (series_t){.store = self,
                         .kind = kind,
                         .priority = covered ? SERIES_COVERED : SERIES_ORDINARY,
                         .cells = g_array_new(FALSE, FALSE, sizeof(cell_t)),
                         .most_points = even_share(self),
                         .width = series_width(self->settled, SERIES_MOST_POINTS),
                         .rank = self->all->len};
    self->next_ranking = 0;
    return series;
}

static void mark_untidy(series_t *self)
{
    if (!self->is_queued)
        g_queue_push_tail(&self->store->untidy, self);
    self->is_queued = true;
}

/* Makes one cell, with one histogram for each time, of the `count` that begin at `first`. */
static void pack(series_store_t *self, cell_t *first, size_t count)
{
    cell_sum_t *sum = &self->scratch;
    bool thins = self->bytes > EXACT_BYTES;
    for (size_t i = 0; i < count; i++) {
        cell_sum_add(sum, &first[i]);
        self->bytes -= cell_bytes(&first[i]);
        cell_clear(&first[i]);
    }
    first->counts = sum->counts;
    for (size_t i = 0; i < CELL_TIMES; i++) {
        if (thins)
            histogram_thin(&sum->times[i], 0, THINNING_BITS);
        first->times[i] = histogram_list_of(&sum->times[i]);
    }
    self->bytes += cell_bytes(first);
    cell_sum_reset(sum);
}

static size_t added_bytes(const cell_t *cell)
{
    size_t bytes = 0;
    for (size_t i = 0; i < CELL_TIMES; i++)
        bytes += histogram_list_added_bytes(cell->times[i]);
    return bytes;
}

/* Joins the cells that are too narrow, and packs those that are over. Returns how many it read. */
static size_t tidy(series_t *self)
{
    size_t kept = 0, packed = 0;
    for (size_t i = 0, count; i < self->cells->len; i += count) {
        cell_t *cell = cell_at(self, i);
        cell->width = MAX(cell->width, self->width);
        cell->start -= cell->start % cell->width;
        for (count = 1; i + count < self->cells->len; count++)
            if (cell[count].start >= cell->start + cell->width)
                break;
        if (count > 1 || (i + 1 < self->cells->len && added_bytes(cell) > 0)) {
            pack(self->store, cell, count);
            packed += count;
        }
        *cell_at(self, kept++) = *cell;
    }
    g_array_set_size(self->cells, (guint)kept);
    self->is_queued = false;
    return packed;
}

/* A leader counts double, since cells that were joined while it was out could not be parted. */
static int by_claim(const void *first, const void *second)
{
    const series_t *a = *(series_t *const *)first, *b = *(series_t *const *)second;
    if (a->priority != b->priority)
        return (int)b->priority - (int)a->priority;
    uint64_t weight_a = a->count << a->leads, weight_b = b->count << b->leads;
    return (weight_a < weight_b) - (weight_a > weight_b);
}

static void share_out(series_store_t *self)
{
    g_ptr_array_sort(self->all, by_claim);
    for (size_t i = 0, leaders = 0; i < self->all->len; i++) {
        series_t *series = self->all->pdata[i];
        bool has_points = series->kind != SERIES_OF_TIMES;
        bool is_exempt = series->priority >= SERIES_FULL_HISTORY;
        series->rank = i;
        series->leads = !is_exempt && has_points && leaders++ < LEADERS;
        series->most_points = MIN(is_exempt || series->leads ? INT64_MAX : even_share(self),
                                  has_points ? SERIES_MOST_POINTS : SERIES_MOST_BLOCKS);
        int64_t width = series_width(self->settled, series->most_points);
        if (width > series->width)
            mark_untidy(series);
        series->width = width;
    }
    self->next_ranking = self->settled + self->settled / 32 + 1;
}

void series_store_settle(series_store_t *self, int64_t second)
{
    self->settled = MAX(second - self->origin + 1, 0);
    if (self->settled >= self->next_ranking)
        share_out(self);
    for (size_t packed = 0; packed < PACKED_PER_SECOND && self->untidy.length > 0;)
        packed += tidy(g_queue_pop_head(&self->untidy));
}

/* A new cell is narrower than `width` where it has to fit between older ones. */
static cell_t *cell_for(series_t *self, int64_t second)
{
    size_t next = self->cells->len;
    while (next > 0 && cell_at(self, next - 1)->start > second)
        next--;
    int64_t free_from = next ? cell_at(self, next - 1)->start + cell_at(self, next - 1)->width : 0;
    if (second < free_from)
        return cell_at(self, next - 1);
    int64_t free_until = next < self->cells->len ? cell_at(self, next)->start : INT64_MAX;
    cell_t cell = {.width = self->width * 2};
    do {
        cell.width /= 2;
        cell.start = second - second % cell.width;
    } while (cell.start < free_from || cell.start + cell.width > free_until);
    g_array_insert_val(self->cells, (guint)next, cell);
    mark_untidy(self);
    return cell_at(self, next);
}

static cell_t *add_counts(series_t *self, cell_counts_t counts, int64_t second)
{
    series_store_t *store = self->store;
    counts.open_second = MAX(second - store->origin, 0);
    store->seconds = MAX(store->seconds, counts.open_second + 1);
    cell_t *cell = cell_for(self, counts.open_second);
    cell_counts_add(&cell->counts, &counts);
    return cell;
}

static void add_time(series_t *self, cell_t *cell, size_t time, const packed_histogram_t *times)
{
    if (times->count == 0)
        return;
    self->store->bytes -= cell_bytes(cell);
    cell->times[time] = histogram_list_prepend(cell->times[time], times);
    self->store->bytes += cell_bytes(cell);
    if (2 * added_bytes(cell) > cell_bytes(cell) + MAX(LOOSE_BYTES / self->store->all->len, 1024))
        pack(self->store, cell, 1);
}

void series_add_request(series_t *self, const delta_request_t *request, int64_t second)
{
    cell_counts_t counts = {.failures = request->failed.count + request->failed_late.count,
                            .bytes_received = request->traffic.bytes_received};
    cell_t *cell = add_counts(self, counts, second);
    size_t time = request->scheduled.count > 0 ? CELL_WAITED : CELL_PROMPT;
    add_time(self, cell, time, &request->ok);
    add_time(self, cell, time, &request->failed);
    add_time(self, cell, CELL_SCHEDULED, &request->scheduled);
    self->count += request->ok.count + request->failed.count;
}

void series_add_times(series_t *self, const packed_histogram_t *times, uint64_t failures,
                      int64_t second)
{
    add_time(self, add_counts(self, (cell_counts_t){.failures = failures}, second), CELL_PROMPT,
             times);
    self->count += times->count;
}

void series_add_stream(series_t *self, const delta_stream_t *stream, uint64_t replaced,
                       int64_t second)
{
    cell_counts_t counts = {.failures = stream->counts.failed,
                            .opened = stream->counts.opened,
                            .sent = stream->counts.sent,
                            .open = stream->open - replaced};
    cell_t *cell = add_counts(self, counts, second);
    for (size_t i = 0; i < STREAM_TIMES; i++) {
        add_time(self, cell, i, &stream->times[i]);
        self->count += stream->times[i].count;
    }
}
