#include "worker/stats/stream_rows.h"

#include "worker/stats/recorder_internal.h"

static void stream_clear(void *pointer)
{
    named_stream_t *stream = pointer;
    while (stream->rows) {
        stream_row_t *row = stream->rows;
        stream->rows = row->next;
        statuses_clear(&row->close_codes);
        for (size_t i = 0; i < STREAM_TIMES; i++)
            histogram_clear(&row->times[i]);
        histogram_clear(&row->cut_off);
        histogram_clear(&row->held);
        g_free(row);
    }
}

const name_table_type_t named_stream_type = {
    sizeof(named_stream_t), stream_clear, {0, {NAME_TABLE_TEXT(NAME_TABLE_OTHER)}}};

stream_row_t *recorder_stream_row(recorder_t *self, uint32_t group, view_t protocol, view_t name)
{
    named_stream_t *stream =
        name_table_get(self->streams, &(name_table_key_t){0, {name, protocol}});
    stream_row_t **row = &stream->rows;
    while (*row && (*row)->group != group)
        row = &(*row)->next;
    if (G_UNLIKELY(!*row)) {
        *row = g_new(stream_row_t, 1);
        **row = (stream_row_t){.recorder = self, .stream = stream, .group = group};
    }
    return *row;
}

void stream_row_opened(stream_row_t *self)
{
    self->counts.opened++;
    self->open++;
    self->peak_open = MAX(self->peak_open, self->open);
}

void stream_row_closed(stream_row_t *self, usec_t duration, int status)
{
    self->open--;
    histogram_record(&self->times[STREAM_DURATION], duration);
    statuses_add(&self->close_codes, CLAMP(status, 0, STATUS_LIMIT - 1), 1);
}

void stream_row_failed(stream_row_t *self, failure_t kind, const char *message)
{
    self->counts.failed++;
    recorder_count_error(self->recorder, &self->stream->key, kind, message);
}

void stream_row_held(stream_row_t *self, usec_t duration)
{
    histogram_record(&self->held, duration);
}

void stream_row_cut_off(stream_row_t *self, usec_t silence)
{
    if (silence > DELTA_SHORTEST_HANG)
        histogram_record(&self->cut_off, silence);
}

void stream_row_fail_check(stream_row_t *self, recorder_check_t *check)
{
    recorder_count_failed_check(self->recorder, check, INCIDENT_STREAM_CHECK, self->group,
                                self->stream->key);
}

void stream_row_sent(stream_row_t *self, size_t bytes)
{
    self->counts.sent++;
    self->counts.bytes_sent += bytes;
}

void stream_row_received(stream_row_t *self, size_t bytes, bool is_first, usec_t elapsed)
{
    self->counts.bytes_received += bytes;
    histogram_record(&self->times[is_first ? STREAM_FIRST_MESSAGE : STREAM_GAP], elapsed);
}
