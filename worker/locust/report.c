#include "worker/locust/report.h"

#include <math.h>

#include "worker/locust/peer.h"

typedef struct {
    histogram_t latencies;
    uint64_t unanswered, failures, bytes;
} locust_entry_t;

typedef struct {
    int64_t milliseconds;
    uint64_t count;
} bucket_t;

int64_t locust_report_bucket(usec_t latency)
{
    int64_t step = 1;
    while (step < 1000 && latency >= 100 * step * MILLISECOND)
        step *= 10;
    /* Like Python's round, rint takes ties to the even number. */
    return (int64_t)rint((double)latency / (double)(step * MILLISECOND)) * step;
}

static void entry_add(locust_entry_t *self, const delta_request_t *request)
{
    histogram_add(&self->latencies, &request->ok);
    histogram_add(&self->latencies, &request->failed);
    self->unanswered += request->traffic.interrupted;
    self->failures += request->failed.count + request->failed_late.count;
    self->bytes += request->traffic.bytes_received;
}

static void pack_response_times(msgpack_packer *out, const histogram_t *latencies)
{
    g_autoptr(GArray) buckets = g_array_new(FALSE, FALSE, sizeof(bucket_t));
    bucket_t *last = NULL;
    for (histogram_cursor_t cursor = {0}; histogram_next(latencies, &cursor);) {
        bucket_t bucket = {locust_report_bucket(cursor.value), 0};
        if (!last || last->milliseconds != bucket.milliseconds)
            g_array_append_val(buckets, bucket);
        last = &g_array_index(buckets, bucket_t, buckets->len - 1);
        last->count += cursor.count;
    }
    msgpack_pack_map(out, buckets->len);
    for (size_t i = 0; i < buckets->len; i++) {
        msgpack_pack_int64(out, g_array_index(buckets, bucket_t, i).milliseconds);
        msgpack_pack_uint64(out, g_array_index(buckets, bucket_t, i).count);
    }
}

static void pack_per_second(msgpack_packer *out, locust_period_t period, uint64_t count)
{
    msgpack_pack_map(out, count > 0);
    if (count == 0)
        return;
    msgpack_pack_int64(out, (int64_t)period.from);
    msgpack_pack_uint64(out, count);
}

static void pack_optional(msgpack_packer *out, bool present, double value)
{
    if (present)
        msgpack_pack_double(out, value);
    else
        msgpack_pack_nil(out);
}

static void pack_entry(msgpack_packer *out, view_t method, view_t name, const locust_entry_t *entry,
                       locust_period_t period)
{
    const histogram_t *latencies = &entry->latencies;
    uint64_t requests = latencies->count + entry->unanswered;
    msgpack_pack_map(out, 14);
    locust_pack_text(pack_text(out, "method"), method);
    locust_pack_text(pack_text(out, "name"), name);
    msgpack_pack_uint64(pack_text(out, "num_requests"), requests);
    msgpack_pack_uint64(pack_text(out, "num_none_requests"), entry->unanswered);
    msgpack_pack_uint64(pack_text(out, "num_failures"), entry->failures);
    msgpack_pack_uint64(pack_text(out, "total_content_length"), entry->bytes);
    msgpack_pack_double(pack_text(out, "total_response_time"),
                        (double)latencies->sum / MILLISECOND);
    pack_optional(pack_text(out, "min_response_time"), latencies->count > 0,
                  (double)latencies->min / MILLISECOND);
    msgpack_pack_double(pack_text(out, "max_response_time"), (double)latencies->max / MILLISECOND);
    msgpack_pack_double(pack_text(out, "start_time"), period.from);
    pack_optional(pack_text(out, "last_request_timestamp"), requests > 0, period.to);
    pack_response_times(pack_text(out, "response_times"), latencies);
    pack_per_second(pack_text(out, "num_reqs_per_sec"), period, requests);
    pack_per_second(pack_text(out, "num_fail_per_sec"), period, entry->failures);
}

/* Each such record becomes an entry that has failures and no requests. */
static size_t count_failed_streams(const delta_t *delta)
{
    size_t count = 0;
    for (size_t i = 0; i < delta_count(delta, DELTA_STREAMS); i++)
        count += ((const delta_stream_t *)delta_at(delta, DELTA_STREAMS, i))->counts.failed > 0;
    return count;
}

static void pack_entries(msgpack_packer *out, const delta_t *delta, locust_period_t period)
{
    locust_entry_t total = {0};
    msgpack_pack_array(pack_text(out, "stats"),
                       delta_count(delta, DELTA_REQUESTS) + count_failed_streams(delta));
    for (size_t i = 0; i < delta_count(delta, DELTA_STREAMS); i++) {
        const delta_stream_t *stream = delta_at(delta, DELTA_STREAMS, i);
        total.failures += stream->counts.failed;
        if (stream->counts.failed > 0)
            pack_entry(out, stream->protocol, stream->name,
                       &(locust_entry_t){.failures = stream->counts.failed}, period);
    }
    for (size_t i = 0; i < delta_count(delta, DELTA_REQUESTS); i++) {
        const delta_request_t *request = delta_at(delta, DELTA_REQUESTS, i);
        locust_entry_t entry = {0};
        entry_add(&entry, request);
        entry_add(&total, request);
        pack_entry(out, request->method, request->name, &entry, period);
        histogram_clear(&entry.latencies);
    }
    pack_entry(pack_text(out, "stats_total"), view_of(""), view_of("Aggregated"), &total, period);
    histogram_clear(&total.latencies);
}

static void append_view(GString *out, view_t text)
{
    g_string_append_len(out, text.data, (gssize)text.length);
}

/* One key and its value. The key only has to be the same each time. */
static void pack_error(msgpack_packer *out, const delta_error_t *error, locust_period_t period)
{
    g_autoptr(GString) text = g_string_new(failure_name(error->kind));
    append_view(g_string_append(text, ": "), error->message);
    g_autoptr(GString) key = g_string_new(text->str);
    append_view(g_string_append_c(key, '\n'), error->method);
    append_view(g_string_append_c(key, '\n'), error->name);

    locust_pack_text(out, (view_t){key->str, key->len});
    msgpack_pack_map(out, 6);
    locust_pack_text(pack_text(out, "method"), error->method);
    locust_pack_text(pack_text(out, "name"), error->name);
    locust_pack_text(pack_text(out, "error"), (view_t){text->str, text->len});
    msgpack_pack_uint64(pack_text(out, "occurrences"), error->count);
    msgpack_pack_double(pack_text(out, "first_seen"), period.from);
    msgpack_pack_double(pack_text(out, "last_seen"), period.to);
}

void locust_report_pack(msgpack_packer *out, const delta_t *delta, locust_period_t period)
{
    pack_entries(out, delta, period);
    msgpack_pack_map(pack_text(out, "errors"), delta_count(delta, DELTA_ERRORS));
    for (size_t i = 0; i < delta_count(delta, DELTA_ERRORS); i++)
        pack_error(out, delta_at(delta, DELTA_ERRORS, i), period);
}
