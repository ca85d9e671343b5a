#include "worker/stats/examples.h"

#include "common/stats/label.h"

enum { MAX_URL_LENGTH = 2000, CHUNK_SIZE = 16384, SAMPLE_OVERHEAD = 128 };

void examples_init(examples_t *self)
{
    *self = (examples_t){.failed = g_array_new(FALSE, FALSE, sizeof(delta_sample_t)),
                         .slowest = g_array_new(FALSE, FALSE, sizeof(delta_sample_t)),
                         .samples = g_array_new(FALSE, FALSE, sizeof(delta_sample_t)),
                         .slow_enough = -1,
                         .texts = g_string_chunk_new(CHUNK_SIZE)};
}

void examples_clear(examples_t *self)
{
    g_array_unref(self->failed);
    g_array_unref(self->slowest);
    g_array_unref(self->samples);
    g_string_chunk_free(self->texts);
}

void examples_reset(examples_t *self)
{
    examples_clear(self);
    examples_init(self);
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

bool examples_wants(const examples_t *self, const sample_t *sample)
{
    return sample->latency > self->slow_enough || wants_failed(self, sample);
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

void examples_keep(examples_t *self, const examples_entry_t *entry)
{
    delta_sample_t example = keep(self, entry);
    if (wants_failed(self, entry->sample))
        g_array_append_val(self->failed, example);
    if (example.latency > self->slow_enough)
        add_slow(self, &example);
}

size_t examples_add_sample(examples_t *self, const examples_entry_t *entry)
{
    delta_sample_t sample = keep(self, entry);
    g_array_append_val(self->samples, sample);
    return SAMPLE_OVERHEAD + sample.method.length + sample.name.length + sample.url.length +
           sample.message.length + sample.detail.length;
}
