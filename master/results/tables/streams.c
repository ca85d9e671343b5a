#include "master/results/tables/streams.h"

#include "master/summary/values.h"

typedef struct {
    int64_t second;
    uint64_t peak, open; /* within it, and at its end */
} open_in_second_t;

typedef struct {
    name_table_key_t key; /* name, protocol */
    stream_counts_t counts;
    statuses_t close_codes;
    histogram_t times[STREAM_TIMES];
    uint64_t peak_open;
    open_in_second_t recent[ROW_RECENT_SECONDS]; /* sums of the shares */
    series_t *series;
    GHashTable *shares; /* group and worker -> open_in_second_t, of its latest second */
} stream_entry_t;

static void entry_clear(void *pointer)
{
    stream_entry_t *entry = pointer;
    statuses_clear(&entry->close_codes);
    for (size_t i = 0; i < STREAM_TIMES; i++)
        histogram_clear(&entry->times[i]);
    g_clear_pointer(&entry->shares, g_hash_table_unref);
}

name_table_t *stream_table_new(const plan_t *plan, size_t max_names)
{
    static const name_table_type_t type = {
        sizeof(stream_entry_t), entry_clear, {0, {NAME_TABLE_TEXT(NAME_TABLE_OTHER)}}};
    name_table_t *self = name_table_new(&type, max_names);
    plan_spare_names(plan, SCOPE_STREAM, self);
    return self;
}

static open_in_second_t *share_of(stream_entry_t *entry, uint64_t group, const char *worker)
{
    if (!entry->shares)
        entry->shares = g_hash_table_new_full(g_str_hash, g_str_equal, g_free, g_free);
    g_autofree char *key = g_strdup_printf("%" G_GUINT64_FORMAT " %s", group, worker);
    open_in_second_t *share = g_hash_table_lookup(entry->shares, key);
    if (!share) {
        share = g_new0(open_in_second_t, 1);
        g_hash_table_insert(entry->shares, g_steal_pointer(&key), share);
    }
    return share;
}

/* Peaks add up only within a second, and a worker that reports one twice counts once. */
static void add_open(stream_entry_t *entry, const delta_stream_t *record,
                     const results_delta_t *origin)
{
    open_in_second_t *share = share_of(entry, record->group, origin->worker);
    open_in_second_t *sum = &entry->recent[origin->second % ROW_RECENT_SECONDS];
    if (share->second != origin->second)
        *share = (open_in_second_t){.second = origin->second};
    if (sum->second < origin->second)
        *sum = (open_in_second_t){.second = origin->second};
    uint64_t rise = MAX(record->peak_open, share->peak) - share->peak;
    if (sum->second == origin->second) {
        sum->peak += rise;
        sum->open += record->open - share->open;
    }
    series_add_stream(entry->series, record, share->open, origin->second);
    share->peak += rise;
    share->open = record->open;
    entry->peak_open = MAX(entry->peak_open, MAX(sum->peak, share->peak));
}

static stream_entry_t *entry_of(name_table_t *self, const delta_stream_t *record)
{
    return name_table_get(self, &(name_table_key_t){0, {record->name, record->protocol}});
}

const histogram_t *stream_table_times(name_table_t *self, view_t protocol, view_t name)
{
    return entry_of(self, &(delta_stream_t){.protocol = protocol, .name = name})->times;
}

void stream_table_add(name_table_t *self, series_store_t *store, const delta_t *delta,
                      const results_delta_t *origin)
{
    for (size_t i = 0; i < delta_count(delta, DELTA_STREAMS); i++) {
        const delta_stream_t *record = delta_at(delta, DELTA_STREAMS, i);
        stream_entry_t *entry = entry_of(self, record);
        if (!entry->series)
            entry->series = series_store_open(store, SERIES_OF_STREAM, SCOPE_STREAM, &entry->key);
        entry->counts.opened += record->counts.opened;
        entry->counts.failed += record->counts.failed;
        entry->counts.sent += record->counts.sent;
        entry->counts.bytes_sent += record->counts.bytes_sent;
        entry->counts.bytes_received += record->counts.bytes_received;
        for (size_t time = 0; time < STREAM_TIMES; time++)
            histogram_add(&entry->times[time], &record->times[time]);
        add_open(entry, record, origin);
    }
    for (size_t i = 0; i < delta_count(delta, DELTA_CLOSE_CODES); i++) {
        const delta_status_t *code = delta_at(delta, DELTA_CLOSE_CODES, i);
        stream_entry_t *entry = entry_of(self, delta_at(delta, DELTA_STREAMS, code->request));
        statuses_add(&entry->close_codes, (int)code->status, code->count);
    }
}

static uint64_t open_of_late(const stream_entry_t *entry, int64_t settled_seconds)
{
    int64_t second = MAX(settled_seconds - 1, 0);
    const open_in_second_t *sum = &entry->recent[second % ROW_RECENT_SECONDS];
    return sum->second == second ? sum->open : 0;
}

static json_t *entry_json(const stream_entry_t *entry, const summary_range_t *range)
{
    uint64_t received = entry->times[STREAM_FIRST_MESSAGE].count + entry->times[STREAM_GAP].count;
    json_t *json =
        json_pack("{ssss}", "protocol", entry->key.texts[1].data, "name", entry->key.texts[0].data);
    value_set_count(json, "opened", entry->counts.opened);
    value_set_count(json, "peak_open", entry->peak_open);
    value_set_count(json, "current_open",
                    range->complete ? 0 : open_of_late(entry, range->settled_seconds));
    value_set_count(json, "failed", entry->counts.failed);
    value_set_count(json, "sent", entry->counts.sent);
    value_set_count(json, "received", received);
    value_set(json, "sent_per_s", value_rate((double)entry->counts.sent, range->duration));
    value_set(json, "received_per_s", value_rate((double)received, range->duration));
    value_set_count(json, "bytes_sent", entry->counts.bytes_sent);
    value_set_count(json, "bytes_received", entry->counts.bytes_received);
    for (size_t i = 0; i < STREAM_TIMES; i++) {
        json_t *time = value_latency(&entry->times[i], range->brief);
        if (json_is_object(time))
            value_set_count(time, "count", entry->times[i].count);
        value_set(json, details_stream_times[i], time);
    }
    value_set(json, "close_codes", row_statuses_json(&entry->close_codes));
    details_add_series(range->details, json, entry->series);
    return json;
}

json_t *stream_table_json(const name_table_t *self, const summary_range_t *range)
{
    g_autoptr(GPtrArray) sorted = name_table_sorted(self, name_table_compare_texts);
    json_t *rows = json_array();
    for (size_t i = 0; i < sorted->len; i++)
        json_array_append_new(rows, entry_json(sorted->pdata[i], range));
    return rows;
}
