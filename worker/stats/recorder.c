#include "worker/stats/recorder_internal.h"

#include <math.h>

#include "common/stats/label.h"
#include "common/stats/scheduled.h"

enum { MAX_SCRIPT_ERRORS = 100, MAX_INCIDENT_TEXTS = 1000 };

/* A latency is inflated if more than this, and more than a fifth of it, may be the worker's own. */
#define HARMLESS_DELAY MILLISECOND

/* Short of a hang, a failure holds its user up only in an outage, and if it took over this. */
#define QUICK_FAILURE (100 * MILLISECOND)
enum { OUTAGE_FAILURES = 3 }; /* in a row */

static void request_clear(void *pointer)
{
    named_request_t *request = pointer;
    g_clear_pointer(&request->by_group, g_hash_table_unref);
    while (request->rows) {
        recorder_row_t *row = request->rows;
        request->rows = row->next;
        statuses_clear(&row->statuses);
        status_times_clear(&row->status_times);
        histogram_clear(&row->ok);
        histogram_clear(&row->failed);
        histogram_clear(&row->scheduled);
        histogram_clear(&row->failed_late);
        histogram_clear(&row->cut_off);
        histogram_clear(&row->held);
        histogram_clear(&row->held_to_end);
        g_free(row);
    }
}

static void entry_clear(void *pointer)
{
    table_entry_t *entry = pointer;
    g_free(entry->traceback);
    histogram_clear(&entry->durations);
    histogram_clear(&entry->cut_off);
}

static const name_table_type_t request_type = {
    sizeof(named_request_t), request_clear, {0, {NAME_TABLE_TEXT(NAME_TABLE_OTHER)}}};
static const name_table_type_t users_type = {.entry_size = sizeof(group_users_t)};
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
        .streams = name_table_new(&named_stream_type, max_names),
        .users = name_table_new(&users_type, SIZE_MAX),
        .tables = {[GROUPS] = name_table_new(&entry_type, SIZE_MAX),
                   [STEPS] = name_table_new(&entry_type, SIZE_MAX),
                   [TRANSACTIONS] = name_table_new(&entry_type, max_names),
                   [TIMERS] = name_table_new(&entry_type, max_names),
                   [COUNTERS] = name_table_new(&entry_type, max_names),
                   [GAUGES] = name_table_new(&entry_type, max_names),
                   [CHECKS] = name_table_new(&entry_type, max_names),
                   [ERRORS] = name_table_new(&error_type, max_names),
                   [GENERATOR_ERRORS] = name_table_new(&generator_error_type, max_names),
                   [SCRIPT_ERRORS] = name_table_new(&entry_type, MAX_SCRIPT_ERRORS)},
        .keep_samples = keep_samples,
    };
    examples_init(&self->examples);
    return self;
}

void recorder_spare_names(recorder_t *self, const plan_t *plan)
{
    plan_spare_names(plan, SCOPE_REQUEST, self->requests);
    plan_spare_names(plan, SCOPE_STREAM, self->streams);
    plan_spare_names(plan, SCOPE_CHECK, self->tables[CHECKS]);
    for (table_id_t table = TRANSACTIONS; table <= GAUGES; table++)
        plan_spare_names(plan, SCOPE_METRIC, self->tables[table]);
}

void recorder_destroy(recorder_t **self_pointer)
{
    recorder_t *self = g_steal_pointer(self_pointer);
    if (!self)
        return;
    name_table_destroy(&self->requests);
    name_table_destroy(&self->streams);
    name_table_destroy(&self->users);
    for (size_t i = 0; i < TABLES; i++)
        name_table_destroy(&self->tables[i]);
    name_table_destroy(&self->incidents);
    histogram_clear(&self->delay);
    examples_clear(&self->examples);
    g_free(self);
}

static table_entry_t *change_entry(recorder_t *self, table_id_t table, name_table_key_t key)
{
    table_entry_t *entry = name_table_get(self->tables[table], &key);
    entry->changed = true;
    return entry;
}

group_users_t *recorder_group_users(recorder_t *self, uint32_t group)
{
    return name_table_get(self->users, &(name_table_key_t){.number = group});
}

recorder_row_t *recorder_row(recorder_t *self, uint32_t group, view_t method, view_t name)
{
    named_request_t *request =
        name_table_get(self->requests, &(name_table_key_t){0, {name, method}});
    if (G_LIKELY(request->rows && request->rows->group == group))
        return request->rows;
    if (request->rows && !request->by_group) {
        request->by_group = g_hash_table_new(NULL, NULL);
        g_hash_table_insert(request->by_group, GUINT_TO_POINTER(request->rows->group),
                            request->rows);
    }
    recorder_row_t *row =
        request->by_group ? g_hash_table_lookup(request->by_group, GUINT_TO_POINTER(group)) : NULL;
    if (row)
        return row;
    row = g_new(recorder_row_t, 1);
    *row = (recorder_row_t){.request = request,
                            .next = request->rows,
                            .group = group,
                            .users = recorder_group_users(self, group)};
    TAILQ_INIT(&row->unanswered);
    request->rows = row;
    if (request->by_group)
        g_hash_table_insert(request->by_group, GUINT_TO_POINTER(group), row);
    return row;
}

void recorder_count_error(recorder_t *self, const name_table_key_t *named, failure_t kind,
                          const char *message)
{
    table_id_t table = kind == FAILURE_GENERATOR ? GENERATOR_ERRORS : ERRORS;
    name_table_key_t key = {kind,
                            {named->texts[0], named->texts[1], view_of(message ? message : "")}};
    change_entry(self, table, key)->counts[0]++;
}

void recorder_record(recorder_t *self, recorder_row_t *row, const sample_t *sample)
{
    bool ok = sample->failure == FAILURE_NONE;
    bool waited = sample->lateness >= 0 || sample->queued > 0;
    row->changed = true;
    if (scheduled_is_kept(&row->scheduled, waited, &row->ok, &row->failed))
        histogram_record(&row->scheduled, sample->latency + MAX(sample->lateness, sample->queued));
    histogram_record(ok ? &row->ok : &row->failed, sample->latency);
    histogram_record(&self->delay, sample->unread);
    self->inflated += sample->unsure > HARMLESS_DELAY && sample->unsure > sample->latency / 5;
    traffic_record(&row->traffic, sample);
    int status = CLAMP(sample->status, 0, STATUS_LIMIT - 1);
    statuses_add(&row->statuses, status, 1);
    if (G_UNLIKELY(status != row->statuses.items[0].status))
        status_times_record(&row->status_times, status, sample->latency);
    if (!ok)
        recorder_count_error(self, &row->request->key, sample->failure, sample->message);
}

void recorder_record_late_failure(recorder_t *self, recorder_row_t *row, const sample_t *sample)
{
    row->changed = true;
    histogram_record(&row->failed_late, sample->latency);
    recorder_count_error(self, &row->request->key, sample->failure, sample->message);
}

void recorder_record_held(recorder_row_t *row, usec_t duration, bool was_cut_off)
{
    histogram_record(was_cut_off ? &row->held_to_end : &row->held, duration);
    row->changed = true;
}

void recorder_note_outcome(recorder_row_t *row, bool failed)
{
    row->failures_in_a_row = failed ? MIN(row->failures_in_a_row + 1, OUTAGE_FAILURES) : 0;
}

bool recorder_is_slow_failure(const recorder_row_t *row, usec_t duration)
{
    return duration >
           (row->failures_in_a_row == OUTAGE_FAILURES ? QUICK_FAILURE : DELTA_SHORTEST_HANG);
}

void recorder_record_interrupted(recorder_t *self G_GNUC_UNUSED, recorder_row_t *row, usec_t waited)
{
    row->changed = true;
    row->traffic.interrupted++;
    if (waited > DELTA_SHORTEST_HANG)
        histogram_record(&row->cut_off, waited);
}

static void count_incident(recorder_t *self, incident_kind_t kind, uint32_t group,
                           name_table_key_t key)
{
    static const name_table_type_t type = {
        sizeof(incident_entry_t), NULL, {UINT64_MAX, {NAME_TABLE_TEXT(NAME_TABLE_OTHER)}}};
    if (!self->incidents)
        self->incidents = name_table_new(&type, SIZE_MAX);
    key.number = (uint64_t)group << INCIDENT_KIND_BITS | kind;
    ((incident_entry_t *)name_table_get(self->incidents, &key))->count++;
}

void recorder_record_incident(recorder_t *self, incident_kind_t kind, uint32_t group, view_t name,
                              view_t text)
{
    bool is_own_text = kind != INCIDENT_NO_ROW && kind != INCIDENT_LAST_ROW;
    if (is_own_text && self->incidents && name_table_count(self->incidents) >= MAX_INCIDENT_TEXTS)
        text = view_of(NAME_TABLE_OTHER);
    count_incident(self, kind, group, (name_table_key_t){0, {name, {0}, text}});
}

recorder_check_t *recorder_check(recorder_t *self, view_t label)
{
    return name_table_get(self->tables[CHECKS], &(name_table_key_t){0, {label}});
}

void recorder_pass_check(recorder_check_t *check)
{
    check->changed = true;
    check->counts[true]++;
}

void recorder_count_failed_check(recorder_t *self, recorder_check_t *check, incident_kind_t kind,
                                 uint32_t group, name_table_key_t named)
{
    named.texts[2] = check->key.texts[0];
    check->changed = true;
    check->counts[false]++;
    count_incident(self, kind, group, named);
}

void recorder_fail_check(recorder_t *self, recorder_check_t *check, uint32_t group,
                         recorder_row_t *row, bool fails_request)
{
    recorder_count_failed_check(self, check, INCIDENT_CHECK, row ? row->group : group,
                                row ? row->request->key : (name_table_key_t){0});
    if (row && fails_request)
        row->failed_by_checks++;
}

bool recorder_wants_example(const recorder_t *self, const recorder_row_t *row,
                            const sample_t *sample)
{
    return examples_wants(&self->examples, &row->examples, sample);
}

void recorder_add_example(recorder_t *self, recorder_row_t *row, const sample_t *sample, view_t url,
                          view_t reply_excerpt)
{
    const view_t *texts = row->request->key.texts;
    examples_entry_t entry = {row->group, texts[1], texts[0], sample, url, reply_excerpt};
    examples_keep(&self->examples, &row->examples, &entry);
}

bool recorder_keeps_samples(const recorder_t *self)
{
    return self->keep_samples;
}

void recorder_log_sample(recorder_t *self, recorder_row_t *row, const sample_t *sample, view_t url,
                         view_t user_name)
{
    const view_t *texts = row->request->key.texts;
    examples_entry_t entry = {row->group, texts[1], texts[0], sample, url, user_name};
    if (self->keep_samples)
        self->samples_size += examples_add_sample(&self->examples, &entry);
}

void recorder_count_stale_sample(recorder_t *self)
{
    self->stale_samples += self->keep_samples;
}

void recorder_count_iterations(recorder_t *self, uint32_t group, iteration_end_t end,
                               uint64_t count)
{
    table_entry_t *entry = change_entry(self, GROUPS, (name_table_key_t){.number = group});
    entry->counts[end] += count;
    entry->iterations += end <= ITERATION_INTERRUPTED ? count : 0;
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
    histogram_record(&entry->durations, lateness);
}

void recorder_record_step(recorder_t *self, uint32_t class_index, uint32_t step, step_end_t end,
                          usec_t duration)
{
    name_table_key_t key = {.number = (uint64_t)class_index << 32 | step};
    table_entry_t *entry = change_entry(self, STEPS, key);
    entry->counts[end]++;
    if (end != STEP_SKIPPED)
        histogram_record(end == STEP_HELD ? &entry->cut_off : &entry->durations, duration);
}

void recorder_record_transaction(recorder_t *self, view_t name, usec_t duration, bool failed)
{
    table_entry_t *entry = change_entry(self, TRANSACTIONS, (name_table_key_t){0, {name}});
    entry->counts[0] += failed;
    histogram_record(&entry->durations, duration);
}

void recorder_record_held_transaction(recorder_t *self, view_t name, usec_t duration)
{
    histogram_record(&change_entry(self, TRANSACTIONS, (name_table_key_t){0, {name}})->cut_off,
                     duration);
}

void recorder_add_counter(recorder_t *self, view_t name, double amount)
{
    table_entry_t *entry = change_entry(self, COUNTERS, (name_table_key_t){0, {name}});
    if (isfinite(amount))
        entry->amount = CLAMP(entry->amount + amount, -DELTA_MAX_AMOUNT, DELTA_MAX_AMOUNT);
}

void recorder_set_gauge(recorder_t *self, view_t name, double value)
{
    level_t *level = &change_entry(self, GAUGES, (name_table_key_t){0, {name}})->level;
    value = CLAMP(value, -DELTA_MAX_AMOUNT, DELTA_MAX_AMOUNT);
    level_merge(level, &(level_t){1, value, value, value, value});
    level->sum = CLAMP(level->sum, -DELTA_MAX_AMOUNT, DELTA_MAX_AMOUNT);
}

void recorder_record_timer(recorder_t *self, view_t name, usec_t duration)
{
    table_entry_t *entry = change_entry(self, TIMERS, (name_table_key_t){0, {name}});
    histogram_record(&entry->durations, duration);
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
    entry->counts[0]++;
}
