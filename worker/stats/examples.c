#include "worker/stats/examples.h"

#include "common/stats/label.h"

enum { MAX_URL_LENGTH = 2000, CHUNK_SIZE = 16384, SAMPLE_OVERHEAD = 128, ROWS_PER_DELTA = 50 };

void examples_init(examples_t *self)
{
    *self = (examples_t){.failed = g_array_new(FALSE, FALSE, sizeof(delta_sample_t)),
                         .slowest = g_array_new(FALSE, FALSE, sizeof(delta_sample_t)),
                         .samples = g_array_new(FALSE, FALSE, sizeof(delta_sample_t)),
                         .slow_enough = -1,
                         .texts = g_string_chunk_new(CHUNK_SIZE),
                         .failed_by_row = g_array_new(FALSE, FALSE, sizeof(delta_sample_t)),
                         .slowest_by_row = g_array_new(FALSE, FALSE, sizeof(delta_sample_t)),
                         .period = 1,
                         .delta = 1};
}

void examples_clear(examples_t *self)
{
    g_array_unref(self->failed);
    g_array_unref(self->slowest);
    g_array_unref(self->samples);
    g_array_unref(self->failed_by_row);
    g_array_unref(self->slowest_by_row);
    g_string_chunk_free(self->texts);
}

void examples_reset(examples_t *self)
{
    self->slow_enough = -1;
    g_string_chunk_clear(self->texts);
    if (++self->deltas_in_period * ROWS_PER_DELTA >= self->rows_in_period) {
        self->period++;
        self->rows_in_period = self->deltas_in_period = 0;
    }
}

static view_t message_of(const sample_t *sample)
{
    const char *message = sample->failure != FAILURE_NONE && sample->message ? sample->message : "";
    return (view_t){message, strnlen(message, LABEL_MAX_LENGTH)};
}

/* One example of each message, so that a flood of one failure does not hide the others. */
static bool wants_failed(const examples_t *self, const sample_t *sample)
{
    if (sample->failure == FAILURE_NONE || self->failed->len >= MAX_FAILED_EXAMPLES)
        return false;
    for (size_t i = 0; i < self->failed->len; i++)
        if (view_equal(g_array_index(self->failed, delta_sample_t, i).message, message_of(sample)))
            return false;
    return true;
}

bool examples_wants(const examples_t *self, const examples_mark_t *mark, const sample_t *sample)
{
    return mark->period != self->period ||
           sample->latency > MIN(mark->slowest, self->slow_enough) ||
           (sample->failure != FAILURE_NONE && !mark->has_failed) || wants_failed(self, sample);
}

static view_t keep_text(examples_t *self, view_t text, size_t longest)
{
    size_t length = MIN(text.length, longest);
    if (length == 0)
        return view_of("");
    return (view_t){g_string_chunk_insert_len(self->texts, text.data, (gssize)length), length};
}

static delta_sample_t keep(examples_t *self, const examples_entry_t *entry)
{
    const sample_t *sample = entry->sample;
    return (delta_sample_t){
        .method = entry->method,
        .name = entry->name,
        .url = keep_text(self, entry->url, MAX_URL_LENGTH),
        .started_at = sample->started_at,
        .latency = sample->latency,
        .timings = sample->timings,
        .bytes_sent = sample->bytes_sent,
        .bytes_received = sample->bytes_received,
        .status = (uint64_t)CLAMP(sample->status, 0, STATUS_LIMIT - 1),
        .user_id = sample->user_id,
        .group = entry->group,
        .failure = sample->failure,
        .message = keep_text(self, message_of(sample), LABEL_MAX_LENGTH),
        .detail = keep_text(self, entry->detail, LABEL_MAX_LENGTH),
    };
}

static void add_slow(examples_t *self, const delta_sample_t *example)
{
    if (self->slowest->len < DELTA_MAX_SLOWEST)
        g_array_append_vals(self->slowest, example, 1);
    else
        g_array_index(self->slowest, delta_sample_t, self->least_slow) = *example;
    if (self->slowest->len < DELTA_MAX_SLOWEST)
        return;
    self->slow_enough = NEVER;
    for (size_t i = 0; i < DELTA_MAX_SLOWEST; i++) {
        usec_t latency = g_array_index(self->slowest, delta_sample_t, i).latency;
        if (latency < self->slow_enough) {
            self->slow_enough = latency;
            self->least_slow = i;
        }
    }
}

static void add_slowest_of_row(examples_t *self, examples_mark_t *mark,
                               const delta_sample_t *example)
{
    if (mark->delta != self->delta) {
        mark->delta = self->delta;
        mark->place = self->slowest_by_row->len;
        g_array_set_size(self->slowest_by_row, self->slowest_by_row->len + 1);
    }
    g_array_index(self->slowest_by_row, delta_sample_t, mark->place) = *example;
    mark->slowest = example->latency;
}

void examples_keep(examples_t *self, examples_mark_t *mark, const examples_entry_t *entry)
{
    delta_sample_t example = keep(self, entry);
    bool failed = example.failure != FAILURE_NONE;
    if (mark->period != self->period) {
        *mark = (examples_mark_t){.period = self->period, .slowest = -1};
        self->rows_in_period++;
    }
    if (wants_failed(self, entry->sample))
        g_array_append_val(self->failed, example);
    else if (failed && !mark->has_failed)
        g_array_append_val(self->failed_by_row, example);
    mark->has_failed |= failed;
    if (example.latency > self->slow_enough)
        add_slow(self, &example);
    if (example.latency > mark->slowest)
        add_slowest_of_row(self, mark, &example);
}

static bool is_among(const GArray *list, size_t count, const delta_sample_t *example)
{
    for (size_t i = 0; i < count; i++) {
        const delta_sample_t *other = &g_array_index(list, delta_sample_t, i);
        if (other->latency == example->latency && other->started_at == example->started_at &&
            other->name.data == example->name.data && other->group == example->group)
            return true;
    }
    return false;
}

void examples_gather(examples_t *self)
{
    size_t of_all = MIN(self->slowest->len, DELTA_MAX_SLOWEST);
    for (size_t i = 0; i < self->slowest_by_row->len; i++) {
        const delta_sample_t *example = &g_array_index(self->slowest_by_row, delta_sample_t, i);
        if (!is_among(self->slowest, of_all, example))
            g_array_append_vals(self->slowest, example, 1);
    }
    g_array_append_vals(self->failed, self->failed_by_row->data, self->failed_by_row->len);
    g_array_set_size(self->failed_by_row, 0);
    g_array_set_size(self->slowest_by_row, 0);
    self->delta++;
}

size_t examples_add_sample(examples_t *self, const examples_entry_t *entry)
{
    delta_sample_t sample = keep(self, entry);
    g_array_append_val(self->samples, sample);
    return SAMPLE_OVERHEAD + sample.method.length + sample.name.length + sample.url.length +
           sample.message.length + sample.detail.length;
}
