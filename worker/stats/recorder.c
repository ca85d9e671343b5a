#include "worker/stats/recorder.h"

#include <math.h>

#include "common/stats/label.h"
#include "common/stats/name_table.h"
#include "worker/stats/examples.h"

enum {
    /* Far enough below DELTA_LARGEST for what comes between two calls of stats_is_full. */
    FULL_SIZE = 2 << 20,
    /* The most bytes that each takes in a delta, texts aside. */
    RECORD_SIZE = 256,
    BUCKET_SIZE = 8,
    STATUS_SIZE = 20,
    MOST_SCRIPT_ERRORS = 100,
    ENDINGS = 3,
};

typedef struct {
    catalog_key_t key; /* name, method */
    stats_row_t *rows; /* one for each group that uses the name */
} request_t;

struct stats_row {
    const request_t *request;
    stats_row_t *next;
    uint32_t group;
    bool changed;
    traffic_t traffic;
    statuses_t statuses;
    histogram_t ok, failed, scheduled, failed_late;
};

/* A group, step, transaction, timer, counter or error. Each uses the members that it needs. */
typedef struct {
    catalog_key_t key;
    bool changed;
    uint64_t counts[ENDINGS];
    uint64_t iterations; /* outlasts deltas */
    double amount;
    char *traceback;
    histogram_t durations;
} entry_t;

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

struct stats {
    catalog_t *requests;
    catalog_t *tables[TABLES];
    journal_t journal;
    bool keep_samples;
    size_t size; /* no less than that of the next delta, examples aside */
};

static void request_clear(void *pointer)
{
    request_t *request = pointer;
    while (request->rows) {
        stats_row_t *row = request->rows;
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
    entry_t *entry = pointer;
    g_free(entry->traceback);
    histogram_clear(&entry->durations);
}

static const catalog_type_t request_type = {
    sizeof(request_t), request_clear, {0, {CATALOG_TEXT(CATALOG_OTHER)}}};
static const catalog_type_t entry_type = {
    sizeof(entry_t), entry_clear, {0, {CATALOG_TEXT(CATALOG_OTHER)}}};
static const catalog_type_t error_type = {
    sizeof(entry_t), entry_clear, {FAILURE_OTHER, {CATALOG_TEXT(CATALOG_OTHER)}}};
static const catalog_type_t generator_error_type = {
    sizeof(entry_t), entry_clear, {FAILURE_GENERATOR, {CATALOG_TEXT(CATALOG_OTHER)}}};

stats_t *stats_new(size_t max_names, bool keep_samples)
{
    stats_t *self = g_new(stats_t, 1);
    *self = (stats_t){
        .requests = catalog_new(&request_type, max_names),
        .tables = {[GROUPS] = catalog_new(&entry_type, SIZE_MAX),
                   [STEPS] = catalog_new(&entry_type, SIZE_MAX),
                   [TRANSACTIONS] = catalog_new(&entry_type, max_names),
                   [TIMERS] = catalog_new(&entry_type, max_names),
                   [COUNTERS] = catalog_new(&entry_type, max_names),
                   [ERRORS] = catalog_new(&error_type, max_names),
                   [GENERATOR_ERRORS] = catalog_new(&generator_error_type, max_names),
                   [SCRIPT_ERRORS] = catalog_new(&entry_type, MOST_SCRIPT_ERRORS)},
        .keep_samples = keep_samples,
    };
    journal_init(&self->journal);
    return self;
}

void stats_destroy(stats_t **self_pointer)
{
    stats_t *self = g_steal_pointer(self_pointer);
    if (!self)
        return;
    catalog_destroy(&self->requests);
    for (size_t i = 0; i < TABLES; i++)
        catalog_destroy(&self->tables[i]);
    journal_clear(&self->journal);
    g_free(self);
}

static void note_change(stats_t *self, bool *changed, const catalog_key_t *key)
{
    if (G_LIKELY(*changed))
        return;
    *changed = true;
    self->size += RECORD_SIZE + key->texts[0].length + key->texts[1].length + key->texts[2].length;
}

static entry_t *change_entry(stats_t *self, table_id_t table, catalog_key_t key)
{
    entry_t *entry = catalog_get(self->tables[table], &key);
    note_change(self, &entry->changed, &entry->key);
    return entry;
}

static void record_duration(stats_t *self, histogram_t *histogram, usec_t duration)
{
    self->size += (size_t)histogram_record(histogram, duration) * BUCKET_SIZE;
}

stats_row_t *stats_row(stats_t *self, uint32_t group, view_t method, view_t name)
{
    request_t *request = catalog_get(self->requests, &(catalog_key_t){0, {name, method}});
    stats_row_t **row = &request->rows;
    while (*row && (*row)->group != group)
        row = &(*row)->next;
    if (G_UNLIKELY(!*row)) {
        *row = g_new(stats_row_t, 1);
        **row = (stats_row_t){.request = request, .group = group};
    }
    return *row;
}

static void count_error(stats_t *self, const stats_row_t *row, const sample_t *sample)
{
    const view_t *texts = row->request->key.texts;
    view_t message = view_of(sample->message ? sample->message : "");
    table_id_t table = sample->failure == FAILURE_GENERATOR ? GENERATOR_ERRORS : ERRORS;
    catalog_key_t key = {sample->failure, {texts[0], texts[1], message}};
    change_entry(self, table, key)->counts[0]++;
}

void stats_record(stats_t *self, stats_row_t *row, const sample_t *sample)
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

void stats_record_late_failure(stats_t *self, stats_row_t *row, const sample_t *sample)
{
    note_change(self, &row->changed, &row->request->key);
    record_duration(self, &row->failed_late, sample->latency);
    count_error(self, row, sample);
}

void stats_record_interrupted(stats_t *self, stats_row_t *row)
{
    note_change(self, &row->changed, &row->request->key);
    row->traffic.interrupted++;
}

bool stats_wants_example(const stats_t *self, const sample_t *sample)
{
    return journal_wants_example(&self->journal, sample);
}

void stats_add_example(stats_t *self, stats_row_t *row, const sample_t *sample, view_t url,
                       view_t reply_excerpt)
{
    const view_t *texts = row->request->key.texts;
    journal_entry_t entry = {texts[1], texts[0], sample, url, reply_excerpt};
    journal_add_example(&self->journal, &entry);
}

bool stats_keeps_samples(const stats_t *self)
{
    return self->keep_samples;
}

void stats_log_sample(stats_t *self, stats_row_t *row, const sample_t *sample, view_t url,
                      view_t user_name)
{
    const view_t *texts = row->request->key.texts;
    journal_entry_t entry = {texts[1], texts[0], sample, url, user_name};
    if (self->keep_samples)
        self->size += journal_add_sample(&self->journal, &entry);
}

void stats_count_iterations(stats_t *self, uint32_t group, iteration_end_t end, uint64_t count)
{
    entry_t *entry = change_entry(self, GROUPS, (catalog_key_t){.number = group});
    entry->counts[end] += count;
    entry->iterations += end == ITERATION_DROPPED ? 0 : count;
}

uint64_t stats_iteration_total(const stats_t *self, uint32_t group)
{
    const entry_t *entry = catalog_get(self->tables[GROUPS], &(catalog_key_t){.number = group});
    return entry->iterations;
}

void stats_record_lateness(stats_t *self, uint32_t group, usec_t lateness)
{
    entry_t *entry = change_entry(self, GROUPS, (catalog_key_t){.number = group});
    record_duration(self, &entry->durations, lateness);
}

void stats_record_step(stats_t *self, uint32_t class_index, uint32_t step, step_end_t end,
                       usec_t duration)
{
    catalog_key_t key = {.number = (uint64_t)class_index << 32 | step};
    entry_t *entry = change_entry(self, STEPS, key);
    entry->counts[end]++;
    if (end != STEP_SKIPPED)
        record_duration(self, &entry->durations, duration);
}

void stats_record_transaction(stats_t *self, view_t name, usec_t duration, bool failed)
{
    entry_t *entry = change_entry(self, TRANSACTIONS, (catalog_key_t){0, {name}});
    entry->counts[0] += failed;
    record_duration(self, &entry->durations, duration);
}

void stats_add_counter(stats_t *self, view_t name, double amount)
{
    entry_t *entry = change_entry(self, COUNTERS, (catalog_key_t){0, {name}});
    if (isfinite(amount))
        entry->amount = CLAMP(entry->amount + amount, -DELTA_LARGEST_AMOUNT, DELTA_LARGEST_AMOUNT);
}

void stats_record_timer(stats_t *self, view_t name, usec_t duration)
{
    entry_t *entry = change_entry(self, TIMERS, (catalog_key_t){0, {name}});
    record_duration(self, &entry->durations, duration);
}

void stats_record_user_failure(stats_t *self, view_t name, view_t message)
{
    change_entry(self, ERRORS, (catalog_key_t){FAILURE_USER, {name, {0}, message}})->counts[0]++;
}

void stats_record_script_error(stats_t *self, view_t message, view_t traceback)
{
    entry_t *entry = change_entry(self, SCRIPT_ERRORS, (catalog_key_t){0, {message}});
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

static void take_row(stats_row_t *row, delta_t *delta)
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

static void take_entry(table_id_t table, entry_t *entry, delta_t *delta)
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

static void take_tables(stats_t *self, delta_t *delta)
{
    for (size_t i = 0; i < catalog_count(self->requests); i++) {
        const request_t *request = catalog_at(self->requests, i);
        for (stats_row_t *row = request->rows; row; row = row->next)
            if (row->changed)
                take_row(row, delta);
    }
    for (table_id_t table = 0; table < TABLES; table++) {
        for (size_t i = 0; i < catalog_count(self->tables[table]); i++) {
            entry_t *entry = catalog_at(self->tables[table], i);
            if (entry->changed)
                take_entry(table, entry, delta);
        }
    }
}

GBytes *stats_take_delta(stats_t *self, usec_t run_start)
{
    delta_t delta;
    delta_init(&delta);
    take_tables(self, &delta);
    journal_fill(&self->journal, &delta, run_start);
    GBytes *bytes = delta_encode(&delta);
    delta_free_histograms(&delta);
    delta_clear(&delta);
    journal_reset(&self->journal);
    self->size = 0;
    return bytes;
}

bool stats_is_full(const stats_t *self)
{
    return self->size >= FULL_SIZE;
}
