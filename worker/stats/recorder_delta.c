/* Empties a recorder into deltas. */
#include "worker/stats/recorder_internal.h"

/* A delta takes no further record once it has this much, and none comes near DELTA_MAX_BYTES. */
enum { FULL_SIZE = 2 << 20 };

typedef struct {
    delta_t delta;
    size_t size;
    bool is_short; /* something had to wait for the next */
} draft_t;

static bool has_room(draft_t *draft)
{
    draft->is_short = draft->size >= FULL_SIZE;
    return !draft->is_short;
}

static void append(draft_t *draft, delta_section_t section, const void *record)
{
    delta_append(&draft->delta, section, record);
    draft->size += delta_record_size(section, record);
}

static packed_histogram_t take(histogram_t *histogram)
{
    packed_histogram_t packed = histogram_pack(histogram);
    histogram_reset(histogram);
    return packed;
}

/* They belong to the record that is appended next, to the section `owner`. */
static void take_statuses(statuses_t *statuses, delta_section_t section, delta_section_t owner,
                          draft_t *draft)
{
    for (size_t i = 0; i < statuses->count; i++) {
        const status_count_t *item = &statuses->items[i];
        delta_status_t status = {delta_count(&draft->delta, owner), (uint64_t)item->status,
                                 item->count};
        append(draft, section, &status);
    }
    statuses_clear(statuses);
}

static void take_stream_row(stream_row_t *row, draft_t *draft)
{
    take_statuses(&row->close_codes, DELTA_CLOSE_CODES, DELTA_STREAMS, draft);
    delta_stream_t stream = {.group = row->group,
                             .protocol = row->stream->key.texts[1],
                             .name = row->stream->key.texts[0],
                             .counts = row->counts,
                             .peak_open = row->peak_open,
                             .open = row->open,
                             .cut_off = take(&row->cut_off),
                             .held = take(&row->held)};
    for (size_t i = 0; i < STREAM_TIMES; i++)
        stream.times[i] = take(&row->times[i]);
    append(draft, DELTA_STREAMS, &stream);
    row->counts = (stream_counts_t){0};
    row->peak_open = 0;
}

/* A row is in every delta for as long as one of its streams is open, but only once in those that
 * follow a full one. */
static void take_streams(recorder_t *self, draft_t *draft)
{
    for (size_t i = 0; i < name_table_count(self->streams); i++) {
        const named_stream_t *stream = name_table_at(self->streams, i);
        for (stream_row_t *row = stream->rows; row; row = row->next)
            if ((row->peak_open > 0 || row->counts.failed > 0 || row->held.count > 0) &&
                has_room(draft))
                take_stream_row(row, draft);
    }
}

static void restart_peaks(recorder_t *self)
{
    for (size_t i = 0; i < name_table_count(self->streams); i++) {
        const named_stream_t *stream = name_table_at(self->streams, i);
        for (stream_row_t *row = stream->rows; row; row = row->next)
            row->peak_open = row->open;
    }
}

static void take_row(recorder_row_t *row, draft_t *draft)
{
    take_statuses(&row->statuses, DELTA_STATUSES, DELTA_REQUESTS, draft);
    for (const status_times_t *times = row->status_times; times; times = times->next)
        append(draft, DELTA_STATUS_TIMES,
               &(delta_status_times_t){delta_count(&draft->delta, DELTA_REQUESTS),
                                       (uint64_t)times->status, histogram_pack(&times->latencies)});
    status_times_clear(&row->status_times);
    delta_request_t request = {.group = row->group,
                               .method = row->request->key.texts[1],
                               .name = row->request->key.texts[0],
                               .ok = take(&row->ok),
                               .failed = take(&row->failed),
                               .scheduled = take(&row->scheduled),
                               .failed_late = take(&row->failed_late),
                               .cut_off = take(&row->cut_off),
                               .held = take(&row->held),
                               .held_to_end = take(&row->held_to_end),
                               .failed_by_checks = row->failed_by_checks,
                               .traffic = row->traffic};
    append(draft, DELTA_REQUESTS, &request);
    row->traffic = (traffic_t){0};
    row->failed_by_checks = 0;
    row->changed = false;
}

static void take_waiting(recorder_row_t *row, draft_t *draft)
{
    const view_t *texts = row->request->key.texts;
    append(draft, DELTA_WAITING, &(delta_waiting_t){row->group, texts[1], texts[0], row->noted});
    row->noted = (waiting_t){0};
}

static void take_users(recorder_t *self, draft_t *draft)
{
    for (size_t i = 0; i < name_table_count(self->users); i++) {
        group_users_t *users = name_table_at(self->users, i);
        if (users->noted.running > 0 && has_room(draft)) {
            append(draft, DELTA_USERS, &users->noted);
            users->noted = (delta_users_t){0};
        }
    }
}

static void take_entry(table_id_t table, table_entry_t *entry, draft_t *draft)
{
    uint64_t number = entry->key.number;
    const view_t *texts = entry->key.texts;
    const uint64_t *counts = entry->counts;
    packed_histogram_t durations = take(&entry->durations);
    if (table == GROUPS)
        append(draft, DELTA_GROUPS,
               &(delta_group_t){number, counts[ITERATION_COMPLETED], counts[ITERATION_INTERRUPTED],
                                counts[ITERATION_DROPPED], durations, counts[ITERATION_FAILED]});
    else if (table == STEPS)
        append(draft, DELTA_STEPS,
               &(delta_step_t){number >> 32, (uint32_t)number, counts[STEP_PASSED],
                               counts[STEP_FAILED], counts[STEP_SKIPPED], durations,
                               take(&entry->cut_off)});
    else if (table == CHECKS)
        append(draft, DELTA_CHECKS, &(delta_check_t){texts[0], counts[true], counts[false]});
    else if (table == ERRORS || table == GENERATOR_ERRORS)
        append(draft, DELTA_ERRORS,
               &(delta_error_t){(failure_t)number, texts[1], texts[0], texts[2], counts[0]});
    else if (table == SCRIPT_ERRORS)
        append(draft, DELTA_SCRIPT_ERRORS,
               &(delta_script_error_t){texts[0], view_of(entry->traceback), counts[0]});
    else
        append(draft, DELTA_TRANSACTIONS + (table - TRANSACTIONS),
               &(delta_metric_t){texts[0], durations, counts[0], entry->amount, entry->level,
                                 take(&entry->cut_off)});
    memset(entry->counts, 0, sizeof entry->counts);
    entry->amount = 0;
    entry->level = (level_t){0};
    entry->changed = false;
}

static void take_tables(recorder_t *self, draft_t *draft)
{
    for (size_t i = 0; i < name_table_count(self->requests); i++) {
        const named_request_t *request = name_table_at(self->requests, i);
        for (recorder_row_t *row = request->rows; row; row = row->next) {
            if (row->changed && has_room(draft))
                take_row(row, draft);
            if (row->noted.count > 0 && has_room(draft))
                take_waiting(row, draft);
        }
    }
    for (table_id_t table = 0; table < TABLES; table++) {
        for (size_t i = 0; i < name_table_count(self->tables[table]); i++) {
            table_entry_t *entry = name_table_at(self->tables[table], i);
            if (entry->changed && has_room(draft))
                take_entry(table, entry, draft);
        }
    }
}

static void take_incidents(recorder_t *self, draft_t *draft)
{
    for (size_t i = 0; self->incidents && i < name_table_count(self->incidents); i++) {
        incident_entry_t *entry = name_table_at(self->incidents, i);
        const name_table_key_t *key = &entry->key;
        if (entry->count == 0 || !has_room(draft))
            continue;
        append(draft, DELTA_INCIDENTS,
               &(delta_incident_t){key->number % (1 << INCIDENT_KIND_BITS),
                                   key->number >> INCIDENT_KIND_BITS, key->texts[1], key->texts[0],
                                   key->texts[2], entry->count});
        entry->count = 0;
    }
}

static void take_worker(recorder_t *self, draft_t *draft)
{
    if (self->delay.count == 0 && self->stale_samples == 0)
        return;
    append(draft, DELTA_WORKER,
           &(delta_worker_t){take(&self->delay), self->inflated, self->stale_samples});
    self->inflated = self->stale_samples = 0;
}

static void take_samples(GArray *samples, delta_section_t section, usec_t run_start, draft_t *draft)
{
    guint count = 0;
    for (; count < samples->len && has_room(draft); count++) {
        delta_sample_t sample = g_array_index(samples, delta_sample_t, count);
        sample.started_at -= run_start;
        append(draft, section, &sample);
    }
    g_array_remove_range(samples, 0, count);
}

GBytes *recorder_take_delta(recorder_t *self, usec_t run_start)
{
    draft_t draft = {0};
    delta_init(&draft.delta);
    take_worker(self, &draft);
    take_tables(self, &draft);
    take_users(self, &draft);
    take_streams(self, &draft);
    take_incidents(self, &draft);
    examples_gather(&self->examples);
    take_samples(self->examples.failed, DELTA_FAILED, run_start, &draft);
    take_samples(self->examples.slowest, DELTA_SLOWEST, run_start, &draft);
    take_samples(self->examples.samples, DELTA_SAMPLES, run_start, &draft);
    GBytes *bytes = delta_encode(&draft.delta);
    delta_free_histograms(&draft.delta);
    delta_clear(&draft.delta);
    self->has_more = draft.is_short;
    if (!self->has_more) {
        name_table_destroy(&self->incidents);
        restart_peaks(self);
        examples_reset(&self->examples);
        self->samples_size = 0;
    }
    return bytes;
}

bool recorder_is_full(const recorder_t *self)
{
    return self->has_more || self->samples_size >= FULL_SIZE;
}
