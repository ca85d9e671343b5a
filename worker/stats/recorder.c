#include "worker/stats/recorder.h"

#include <math.h>

#include "common/stats/label.h"
#include "common/stats/name_table.h"
#include "worker/stats/examples.h"

enum {
    /* Far enough below DELTA_MAX_BYTES for what comes between two calls of recorder_is_full. */
    FULL_SIZE = 2 << 20,
    /* The most bytes that each takes in a delta, texts aside. */
    RECORD_SIZE = 256,
    BUCKET_SIZE = 8,
    STATUS_SIZE = 20,
    MAX_SCRIPT_ERRORS = 100,
    ENDINGS = 3,
};

typedef struct {
    name_table_key_t key; /* name, method */
    recorder_row_t *rows; /* one for each group that uses the name */
} named_request_t;

struct recorder_row {
    const named_request_t *request;
    recorder_row_t *next;
    uint32_t group;
    bool changed;
    traffic_t traffic;
    statuses_t statuses;
    histogram_t ok, failed, scheduled, failed_late;
};

/* A group, step, transaction, timer, counter or error. Each uses the members that it needs. */
typedef struct {
    name_table_key_t key;
    bool changed;
    uint64_t counts[ENDINGS];
    uint64_t iterations; /* outlasts deltas */
    double amount;
    char *traceback;
    histogram_t durations;
} table_entry_t;

typedef enum {
    GROUPS,
    STEPS,
    TRANSACTIONS,
    TIMERS,
    COUNTERS,
    ERRORS,
    GENERATOR_ERRORS, /* kept apart, so that no number of other errors can hide them */
    SCRIPT_ERRORS,
    TABLES,
} table_id_t;

struct recorder {
    name_table_t *requests;
    name_table_t *tables[TABLES];
    examples_t examples;
    bool keep_samples;
    size_t size; /* no less than that of the next delta, examples aside */
};

static void request_clear(void *pointer)
{
    named_request_t *request = pointer;
    while (request->rows) {
        recorder_row_t *row = request->rows;
        request->rows = row->next;
        statuses_clear(&row->statuses);
        histogram_clear(&row->ok);
        histogram_clear(&row->failed);
        histogram_clear(&row->scheduled);
        histogram_clear(&row->failed_late);
        g_free(row);
    }
}

static void entry_clear(void *pointer)
{
    table_entry_t *entry = pointer;
    g_free(entry->traceback);
    histogram_clear(&entry->durations);
}

static const name_table_type_t request_type = {
    sizeof(named_request_t), request_clear, {0, {NAME_TABLE_TEXT(NAME_TABLE_OTHER)}}};
static const name_table_type_t entry_type = {
    sizeof(table_entry_t), entry_clear, {0, {NAME_TABLE_TEXT(NAME_TABLE_OTHER)}}};
static const name_table_type_t error_type = {
    sizeof(table_entry_t), entry_clear, {FAILURE_OTHER, {NAME_TABLE_TEXT(NAME_TABLE_OTHER)}}};
static const name_table_type_t generator_error_type = {
    sizeof(table_entry_t), entry_clear, {FAILURE_GENERATOR, {NAME_TABLE_TEXT(NAME_TABLE_OTHER)}}};

recorder_t *recorder_new(size_t max_names, bool keep_samples)
{
    recorder_t *self = g_new(recorder_t, 1);
    *self = (recorder_t){
        .requests = name_table_new(&request_type, max_names),
        .tables = {[GROUPS] = name_table_new(&entry_type, SIZE_MAX),
                   [STEPS] = name_table_new(&entry_type, SIZE_MAX),
                   [TRANSACTIONS] = name_table_new(&entry_type, max_names),
                   [TIMERS] = name_table_new(&entry_type, max_names),
                   [COUNTERS] = name_table_new(&entry_type, max_names),
                   [ERRORS] = name_table_new(&error_type, max_names),
                   [GENERATOR_ERRORS] = name_table_new(&generator_error_type, max_names),
                   [SCRIPT_ERRORS] = name_table_new(&entry_type, MAX_SCRIPT_ERRORS)},
        .keep_samples = keep_samples,
    };
    examples_init(&self->examples);
    return self;
}

void recorder_destroy(recorder_t **self_pointer)
{
    recorder_t *self = g_steal_pointer(self_pointer);
    if (!self)
        return;
    name_table_destroy(&self->requests);
    for (size_t i = 0; i < TABLES; i++)
        name_table_destroy(&self->tables[i]);
    examples_clear(&self->examples);
    g_free(self);
}

static void note_change(recorder_t *self, bool *changed, const name_table_key_t *key)
{
    if (G_LIKELY(*changed))
        return;
    *changed = true;
    self->size += RECORD_SIZE + key->texts[0].length + key->texts[1].length + key->texts[2].length;
}

static table_entry_t *change_entry(recorder_t *self, table_id_t table, name_table_key_t key)
{
    table_entry_t *entry = name_table_get(self->tables[table], &key);
    note_change(self, &entry->changed, &entry->key);
    return entry;
}

static void record_duration(recorder_t *self, histogram_t *histogram, usec_t duration)
{
    self->size += (size_t)histogram_record(histogram, duration) * BUCKET_SIZE;
}

recorder_row_t *recorder_row(recorder_t *self, uint32_t group, view_t method, view_t name)
{
    named_request_t *request =
        name_table_get(self->requests, &(name_table_key_t){0, {name, method}});
    recorder_row_t **row = &request->rows;
    while (*row && (*row)->group != group)
        row = &(*row)->next;
    if (G_UNLIKELY(!*row)) {
        *row = g_new(recorder_row_t, 1);
        **row = (recorder_row_t){.request = request, .group = group};
    }
    return *row;
}

static void count_error(recorder_t *self, const recorder_row_t *row, const sample_t *sample)
{
    const view_t *texts = row->request->key.texts;
    view_t message = view_of(sample->message ? sample->message : "");
    table_id_t table = sample->failure == FAILURE_GENERATOR ? GENERATOR_ERRORS : ERRORS;
    name_table_key_t key = {sample->failure, {texts[0], texts[1], message}};
    change_entry(self, table, key)->counts[0]++;
}

void recorder_record(recorder_t *self, recorder_row_t *row, const sample_t *sample)
{
    bool ok = sample->failure == FAILURE_NONE;
    note_change(self, &row->changed, &row->request->key);
    record_duration(self, ok ? &row->ok : &row->failed, sample->latency);
    if (sample->lateness >= 0)
        record_duration(self, &row->scheduled, sample->latency + sample->lateness);
    traffic_record(&row->traffic, sample);
    if (statuses_add(&row->statuses, CLAMP(sample->status, 0, TRAFFIC_HIGHEST_STATUS), 1))
        self->size += STATUS_SIZE;
    if (!ok)
        count_error(self, row, sample);
}

void recorder_record_late_failure(recorder_t *self, recorder_row_t *row, const sample_t *sample)
{
    note_change(self, &row->changed, &row->request->key);
    record_duration(self, &row->failed_late, sample->latency);
    count_error(self, row, sample);
}

void recorder_record_interrupted(recorder_t *self, recorder_row_t *row)
{
    note_change(self, &row->changed, &row->request->key);
    row->traffic.interrupted++;
}

bool recorder_wants_example(const recorder_t *self, const sample_t *sample)
{
    return examples_wants(&self->examples, sample);
}

void recorder_add_example(recorder_t *self, recorder_row_t *row, const sample_t *sample, view_t url,
                          view_t reply_excerpt)
{
    const view_t *texts = row->request->key.texts;
    examples_entry_t entry = {texts[1], texts[0], sample, url, reply_excerpt};
    examples_keep(&self->examples, &entry);
}

bool recorder_keeps_samples(const recorder_t *self)
{
    return self->keep_samples;
}

void recorder_log_sample(recorder_t *self, recorder_row_t *row, const sample_t *sample, view_t url,
                         view_t user_name)
{
    const view_t *texts = row->request->key.texts;
    examples_entry_t entry = {texts[1], texts[0], sample, url, user_name};
    if (self->keep_samples)
        self->size += examples_add_sample(&self->examples, &entry);
}

void recorder_count_iterations(recorder_t *self, uint32_t group, iteration_end_t end,
                               uint64_t count)
{
    table_entry_t *entry = change_entry(self, GROUPS, (name_table_key_t){.number = group});
    entry->counts[end] += count;
    entry->iterations += end == ITERATION_DROPPED ? 0 : count;
}

uint64_t recorder_iteration_total(const recorder_t *self, uint32_t group)
{
    const table_entry_t *entry =
        name_table_get(self->tables[GROUPS], &(name_table_key_t){.number = group});
    return entry->iterations;
}

void recorder_record_lateness(recorder_t *self, uint32_t group, usec_t lateness)
{
    table_entry_t *entry = change_entry(self, GROUPS, (name_table_key_t){.number = group});
    record_duration(self, &entry->durations, lateness);
}

void recorder_record_step(recorder_t *self, uint32_t class_index, uint32_t step, step_end_t end,
                          usec_t duration)
{
    name_table_key_t key = {.number = (uint64_t)class_index << 32 | step};
    table_entry_t *entry = change_entry(self, STEPS, key);
    entry->counts[end]++;
    if (end != STEP_SKIPPED)
        record_duration(self, &entry->durations, duration);
}

void recorder_record_transaction(recorder_t *self, view_t name, usec_t duration, bool failed)
{
    table_entry_t *entry = change_entry(self, TRANSACTIONS, (name_table_key_t){0, {name}});
    entry->counts[0] += failed;
    record_duration(self, &entry->durations, duration);
}

void recorder_add_counter(recorder_t *self, view_t name, double amount)
{
    table_entry_t *entry = change_entry(self, COUNTERS, (name_table_key_t){0, {name}});
    if (isfinite(amount))
        entry->amount = CLAMP(entry->amount + amount, -DELTA_MAX_AMOUNT, DELTA_MAX_AMOUNT);
}

void recorder_record_timer(recorder_t *self, view_t name, usec_t duration)
{
    table_entry_t *entry = change_entry(self, TIMERS, (name_table_key_t){0, {name}});
    record_duration(self, &entry->durations, duration);
}

void recorder_record_user_failure(recorder_t *self, view_t name, view_t message)
{
    change_entry(self, ERRORS, (name_table_key_t){FAILURE_USER, {name, {0}, message}})->counts[0]++;
}

void recorder_record_script_error(recorder_t *self, view_t message, view_t traceback)
{
    table_entry_t *entry = change_entry(self, SCRIPT_ERRORS, (name_table_key_t){0, {message}});
    if (!entry->traceback)
        entry->traceback = label_new_lines(traceback);
    if (entry->counts[0]++ == 0)
        self->size += strlen(entry->traceback);
}

static packed_histogram_t take(histogram_t *histogram)
{
    packed_histogram_t packed = histogram_pack(histogram);
    histogram_reset(histogram);
    return packed;
}

static void take_row(recorder_row_t *row, delta_t *delta)
{
    for (size_t i = 0; i < row->statuses.count; i++) {
        const status_count_t *item = &row->statuses.items[i];
        delta_status_t status = {delta_count(delta, DELTA_REQUESTS), (uint64_t)item->status,
                                 item->count};
        delta_append(delta, DELTA_STATUSES, &status);
    }
    delta_request_t request = {.group = row->group,
                               .method = row->request->key.texts[1],
                               .name = row->request->key.texts[0],
                               .ok = take(&row->ok),
                               .failed = take(&row->failed),
                               .scheduled = take(&row->scheduled),
                               .failed_late = take(&row->failed_late),
                               .traffic = row->traffic};
    delta_append(delta, DELTA_REQUESTS, &request);
    statuses_clear(&row->statuses);
    row->traffic = (traffic_t){0};
    row->changed = false;
}

static void take_entry(table_id_t table, table_entry_t *entry, delta_t *delta)
{
    uint64_t number = entry->key.number;
    const view_t *texts = entry->key.texts;
    const uint64_t *counts = entry->counts;
    packed_histogram_t durations = take(&entry->durations);
    if (table == GROUPS)
        delta_append(delta, DELTA_GROUPS,
                     &(delta_group_t){number, counts[ITERATION_COMPLETED],
                                      counts[ITERATION_INTERRUPTED], counts[ITERATION_DROPPED],
                                      durations});
    else if (table == STEPS)
        delta_append(delta, DELTA_STEPS,
                     &(delta_step_t){number >> 32, (uint32_t)number, counts[STEP_PASSED],
                                     counts[STEP_FAILED], counts[STEP_SKIPPED], durations});
    else if (table == ERRORS || table == GENERATOR_ERRORS)
        delta_append(delta, DELTA_ERRORS,
                     &(delta_error_t){(failure_t)number, texts[1], texts[0], texts[2], counts[0]});
    else if (table == SCRIPT_ERRORS)
        delta_append(delta, DELTA_SCRIPT_ERRORS,
                     &(delta_script_error_t){texts[0], view_of(entry->traceback), counts[0]});
    else
        delta_append(delta, DELTA_TRANSACTIONS + (table - TRANSACTIONS),
                     &(delta_metric_t){texts[0], durations, counts[0], entry->amount});
    memset(entry->counts, 0, sizeof entry->counts);
    entry->amount = 0;
    entry->changed = false;
}

static void take_tables(recorder_t *self, delta_t *delta)
{
    for (size_t i = 0; i < name_table_count(self->requests); i++) {
        const named_request_t *request = name_table_at(self->requests, i);
        for (recorder_row_t *row = request->rows; row; row = row->next)
            if (row->changed)
                take_row(row, delta);
    }
    for (table_id_t table = 0; table < TABLES; table++) {
        for (size_t i = 0; i < name_table_count(self->tables[table]); i++) {
            table_entry_t *entry = name_table_at(self->tables[table], i);
            if (entry->changed)
                take_entry(table, entry, delta);
        }
    }
}

GBytes *recorder_take_delta(recorder_t *self, usec_t run_start)
{
    delta_t delta;
    delta_init(&delta);
    take_tables(self, &delta);
    examples_fill(&self->examples, &delta, run_start);
    GBytes *bytes = delta_encode(&delta);
    delta_free_histograms(&delta);
    delta_clear(&delta);
    examples_reset(&self->examples);
    self->size = 0;
    return bytes;
}

bool recorder_is_full(const recorder_t *self)
{
    return self->size >= FULL_SIZE;
}
