#include "common/stats/delta.h"

#include <math.h>

#include "common/base/msgpack.h"

#define MAX_COUNT (UINT64_C(1) << 53)

typedef enum { END, COUNT, STATUS, TIME, AMOUNT, TEXT, BYTES, KIND, HISTOGRAM } field_type_t;

typedef struct {
    field_type_t type;
    size_t offset;
    const char *name;
} delta_field_t;

#define FIELD(type, record, member)                                                                \
    {                                                                                              \
        type, offsetof(delta_##record##_t, member), #member                                        \
    }

static const delta_field_t request_fields[] = {
    FIELD(COUNT, request, group),
    FIELD(TEXT, request, method),
    FIELD(TEXT, request, name),
    FIELD(HISTOGRAM, request, ok),
    FIELD(HISTOGRAM, request, failed),
    FIELD(HISTOGRAM, request, scheduled),
    FIELD(HISTOGRAM, request, failed_late),
    FIELD(COUNT, request, traffic.interrupted),
    FIELD(COUNT, request, traffic.bytes_sent),
    FIELD(COUNT, request, traffic.bytes_received),
    FIELD(COUNT, request, traffic.connections),
    FIELD(COUNT, request, traffic.timings[TIMING_DNS]),
    FIELD(COUNT, request, traffic.timings[TIMING_CONNECT]),
    FIELD(COUNT, request, traffic.timings[TIMING_TLS]),
    FIELD(COUNT, request, traffic.timings[TIMING_SEND]),
    FIELD(COUNT, request, traffic.timings[TIMING_WAIT]),
    FIELD(COUNT, request, traffic.timings[TIMING_TRANSFER]),
    FIELD(COUNT, request, traffic.resent),
    FIELD(HISTOGRAM, request, cut_off),
    FIELD(COUNT, request, failed_by_checks),
    FIELD(HISTOGRAM, request, held),
    FIELD(HISTOGRAM, request, held_to_end),
    {0},
};

static const delta_field_t status_fields[] = {
    FIELD(COUNT, status, request),
    FIELD(STATUS, status, status),
    FIELD(COUNT, status, count),
    {0},
};

static const delta_field_t waiting_fields[] = {
    FIELD(COUNT, waiting, group),
    FIELD(TEXT, waiting, method),
    FIELD(TEXT, waiting, name),
    FIELD(COUNT, waiting, waiting.count),
    FIELD(TIME, waiting, waiting.longest),
    {0},
};

static const delta_field_t users_fields[] = {
    FIELD(COUNT, users, group),
    FIELD(TIME, users, running),
    FIELD(TIME, users, waiting),
    {0},
};

static const delta_field_t status_times_fields[] = {
    FIELD(COUNT, status_times, request),
    FIELD(STATUS, status_times, status),
    FIELD(HISTOGRAM, status_times, latencies),
    {0},
};

static const delta_field_t stream_fields[] = {
    FIELD(COUNT, stream, group),
    FIELD(TEXT, stream, protocol),
    FIELD(TEXT, stream, name),
    FIELD(COUNT, stream, counts.opened),
    FIELD(COUNT, stream, counts.failed),
    FIELD(COUNT, stream, counts.sent),
    FIELD(COUNT, stream, counts.bytes_sent),
    FIELD(COUNT, stream, counts.bytes_received),
    FIELD(COUNT, stream, peak_open),
    FIELD(HISTOGRAM, stream, times[STREAM_FIRST_MESSAGE]),
    FIELD(HISTOGRAM, stream, times[STREAM_GAP]),
    FIELD(HISTOGRAM, stream, times[STREAM_DURATION]),
    FIELD(COUNT, stream, open),
    FIELD(HISTOGRAM, stream, cut_off),
    FIELD(HISTOGRAM, stream, held),
    {0},
};

static const delta_field_t group_fields[] = {
    FIELD(COUNT, group, group),
    FIELD(COUNT, group, completed),
    FIELD(COUNT, group, interrupted),
    FIELD(COUNT, group, dropped),
    FIELD(HISTOGRAM, group, lateness),
    FIELD(COUNT, group, failed),
    {0},
};

static const delta_field_t step_fields[] = {
    FIELD(COUNT, step, class_index), FIELD(COUNT, step, step),
    FIELD(COUNT, step, passed),      FIELD(COUNT, step, failed),
    FIELD(COUNT, step, skipped),     FIELD(HISTOGRAM, step, durations),
    FIELD(HISTOGRAM, step, cut_off), {0},
};

static const delta_field_t transaction_fields[] = {
    FIELD(TEXT, metric, name),
    FIELD(HISTOGRAM, metric, durations),
    FIELD(COUNT, metric, failures),
    FIELD(HISTOGRAM, metric, cut_off),
    {0},
};

static const delta_field_t timer_fields[] = {
    FIELD(TEXT, metric, name),
    FIELD(HISTOGRAM, metric, durations),
    {0},
};

static const delta_field_t counter_fields[] = {
    FIELD(TEXT, metric, name),
    FIELD(AMOUNT, metric, amount),
    {0},
};

static const delta_field_t gauge_fields[] = {
    FIELD(TEXT, metric, name),
    FIELD(COUNT, metric, level.count),
    FIELD(AMOUNT, metric, level.last),
    FIELD(AMOUNT, metric, level.min),
    FIELD(AMOUNT, metric, level.max),
    FIELD(AMOUNT, metric, level.sum),
    {0},
};

static const delta_field_t check_fields[] = {
    FIELD(TEXT, check, label),
    FIELD(COUNT, check, passed),
    FIELD(COUNT, check, failed),
    {0},
};

static const delta_field_t incident_fields[] = {
    FIELD(COUNT, incident, kind),
    FIELD(COUNT, incident, group),
    FIELD(TEXT, incident, method),
    FIELD(TEXT, incident, name),
    FIELD(TEXT, incident, text),
    FIELD(COUNT, incident, count),
    {0},
};

static const delta_field_t worker_fields[] = {
    FIELD(HISTOGRAM, worker, delay),
    FIELD(COUNT, worker, inflated),
    FIELD(COUNT, worker, stale_samples),
    {0},
};

static const delta_field_t error_fields[] = {
    FIELD(KIND, error, kind),    FIELD(TEXT, error, method), FIELD(TEXT, error, name),
    FIELD(TEXT, error, message), FIELD(COUNT, error, count), {0},
};

static const delta_field_t script_error_fields[] = {
    FIELD(TEXT, script_error, message),
    FIELD(TEXT, script_error, traceback),
    FIELD(COUNT, script_error, count),
    {0},
};

static const delta_field_t sample_fields[] = {
    FIELD(TEXT, sample, method),
    FIELD(TEXT, sample, name),
    FIELD(BYTES, sample, url),
    FIELD(TIME, sample, started_at),
    FIELD(TIME, sample, latency),
    FIELD(TIME, sample, timings.of[TIMING_DNS]),
    FIELD(TIME, sample, timings.of[TIMING_CONNECT]),
    FIELD(TIME, sample, timings.of[TIMING_TLS]),
    FIELD(TIME, sample, timings.of[TIMING_SEND]),
    FIELD(TIME, sample, timings.of[TIMING_WAIT]),
    FIELD(TIME, sample, timings.of[TIMING_TRANSFER]),
    FIELD(COUNT, sample, bytes_sent),
    FIELD(COUNT, sample, bytes_received),
    FIELD(STATUS, sample, status),
    FIELD(COUNT, sample, user_id),
    FIELD(KIND, sample, failure),
    FIELD(BYTES, sample, message),
    FIELD(BYTES, sample, detail),
    FIELD(COUNT, sample, group),
    {0},
};

static const struct {
    const char *key;
    const delta_field_t *fields;
    guint record_size;
} layouts[DELTA_SECTIONS] = {
    [DELTA_REQUESTS] = {"requests", request_fields, sizeof(delta_request_t)},
    [DELTA_STATUSES] = {"statuses", status_fields, sizeof(delta_status_t)},
    [DELTA_WAITING] = {"waiting", waiting_fields, sizeof(delta_waiting_t)},
    [DELTA_USERS] = {"users", users_fields, sizeof(delta_users_t)},
    [DELTA_STATUS_TIMES] = {"status_times", status_times_fields, sizeof(delta_status_times_t)},
    [DELTA_STREAMS] = {"streams", stream_fields, sizeof(delta_stream_t)},
    [DELTA_CLOSE_CODES] = {"close_codes", status_fields, sizeof(delta_status_t)},
    [DELTA_GROUPS] = {"groups", group_fields, sizeof(delta_group_t)},
    [DELTA_STEPS] = {"steps", step_fields, sizeof(delta_step_t)},
    [DELTA_TRANSACTIONS] = {"transactions", transaction_fields, sizeof(delta_metric_t)},
    [DELTA_TIMERS] = {"timers", timer_fields, sizeof(delta_metric_t)},
    [DELTA_COUNTERS] = {"counters", counter_fields, sizeof(delta_metric_t)},
    [DELTA_GAUGES] = {"gauges", gauge_fields, sizeof(delta_metric_t)},
    [DELTA_CHECKS] = {"checks", check_fields, sizeof(delta_check_t)},
    [DELTA_INCIDENTS] = {"incidents", incident_fields, sizeof(delta_incident_t)},
    [DELTA_WORKER] = {"worker", worker_fields, sizeof(delta_worker_t)},
    [DELTA_ERRORS] = {"errors", error_fields, sizeof(delta_error_t)},
    [DELTA_SCRIPT_ERRORS] = {"script_errors", script_error_fields, sizeof(delta_script_error_t)},
    [DELTA_FAILED] = {"failed", sample_fields, sizeof(delta_sample_t)},
    [DELTA_SLOWEST] = {"slowest", sample_fields, sizeof(delta_sample_t)},
    [DELTA_SAMPLES] = {"samples", sample_fields, sizeof(delta_sample_t)},
};

void delta_init(delta_t *self)
{
    for (size_t i = 0; i < DELTA_SECTIONS; i++)
        self->sections[i] = g_array_new(FALSE, TRUE, layouts[i].record_size);
}

void delta_clear(delta_t *self)
{
    for (size_t i = 0; i < DELTA_SECTIONS; i++)
        g_clear_pointer(&self->sections[i], g_array_unref);
}

void *delta_at(const delta_t *self, delta_section_t section, size_t index)
{
    return self->sections[section]->data + index * layouts[section].record_size;
}

void delta_append(delta_t *self, delta_section_t section, const void *record)
{
    g_array_append_vals(self->sections[section], record, 1);
}

void delta_free_histograms(delta_t *self)
{
    for (delta_section_t section = 0; section < DELTA_SECTIONS; section++)
        for (const delta_field_t *field = layouts[section].fields; field->type != END; field++)
            for (size_t i = 0; field->type == HISTOGRAM && i < delta_count(self, section); i++)
                packed_histogram_clear(
                    (void *)((char *)delta_at(self, section, i) + field->offset));
}

void delta_add_scheduled(const delta_request_t *request, histogram_t *scheduled)
{
    histogram_add(scheduled, &request->scheduled);
    if (request->scheduled.count == 0) {
        histogram_add(scheduled, &request->ok);
        histogram_add(scheduled, &request->failed);
    }
}

size_t delta_record_size(delta_section_t section, const void *record)
{
    enum { NUMBER_SIZE = 12, HISTOGRAM_SIZE = 3 * NUMBER_SIZE };
    size_t size = 0;
    for (const delta_field_t *field = layouts[section].fields; field->type != END; field++) {
        const void *value = (const char *)record + field->offset;
        size += NUMBER_SIZE;
        if (field->type == TEXT || field->type == BYTES)
            size += ((const view_t *)value)->length;
        else if (field->type == HISTOGRAM)
            size += HISTOGRAM_SIZE + ((const packed_histogram_t *)value)->buckets.length;
    }
    return size;
}

static void write_histogram(msgpack_packer *out, const packed_histogram_t *histogram)
{
    if (histogram->count == 0) {
        msgpack_pack_nil(out);
        return;
    }
    msgpack_pack_array(out, 4);
    msgpack_pack_uint64(out, histogram->sum);
    msgpack_pack_int64(out, histogram->min);
    msgpack_pack_int64(out, histogram->max);
    msgpack_pack_bin_with_body(out, histogram->buckets.data, histogram->buckets.length);
}

/* Numbers are brought into range, since one that is not would cost the whole delta. */
static void write_field(msgpack_packer *out, field_type_t type, const void *value)
{
    const view_t *text = value;
    if (type == COUNT || type == STATUS)
        msgpack_pack_uint64(out, MIN(*(const uint64_t *)value, MAX_COUNT));
    else if (type == TIME)
        msgpack_pack_int64(out, CLAMP(*(const usec_t *)value, 0, (usec_t)MAX_COUNT));
    else if (type == AMOUNT)
        msgpack_pack_double(out, *(const double *)value);
    else if (type == TEXT)
        pack_view(out, *text);
    else if (type == BYTES)
        msgpack_pack_bin_with_body(out, text->data, text->length);
    else if (type == KIND)
        pack_text(out, failure_name(*(const failure_t *)value));
    else
        write_histogram(out, value);
}

static void write_section(msgpack_packer *out, const delta_t *self, delta_section_t section)
{
    const delta_field_t *fields = layouts[section].fields;
    size_t field_count = 0;
    while (fields[field_count].type != END)
        field_count++;
    pack_text(out, layouts[section].key);
    msgpack_pack_array(out, delta_count(self, section));
    for (size_t i = 0; i < delta_count(self, section); i++) {
        const char *record = delta_at(self, section, i);
        msgpack_pack_array(out, field_count);
        for (const delta_field_t *field = fields; field->type != END; field++)
            write_field(out, field->type, record + field->offset);
    }
}

GBytes *delta_encode(const delta_t *self)
{
    GString *buffer = g_string_new(NULL);
    msgpack_packer out = pack_into(buffer);
    size_t used = 0;
    for (delta_section_t section = 0; section < DELTA_SECTIONS; section++)
        used += delta_count(self, section) > 0;
    msgpack_pack_map(&out, used);
    for (delta_section_t section = 0; section < DELTA_SECTIONS; section++)
        if (delta_count(self, section) > 0)
            write_section(&out, self, section);
    return g_string_free_to_bytes(buffer);
}

static bool read_time(const msgpack_object *from, usec_t *time)
{
    return unpack_count(from, MAX_COUNT, (uint64_t *)time);
}

static bool read_amount(const msgpack_object *from, double *amount)
{
    return unpack_number(from, amount) && fabs(*amount) <= DELTA_MAX_AMOUNT;
}

static bool read_kind(const msgpack_object *from, failure_t *kind)
{
    view_t name;
    if (!unpack_bytes(from, &name))
        return false;
    for (*kind = FAILURE_NONE; *kind <= FAILURE_OTHER; ++*kind)
        if (view_equal(name, view_of(failure_name(*kind))))
            return true;
    return false;
}

static bool read_histogram(const msgpack_object *from, packed_histogram_t *histogram)
{
    if (from->type != MSGPACK_OBJECT_ARRAY || from->via.array.size != 4)
        return from->type == MSGPACK_OBJECT_NIL;
    const msgpack_object *parts = from->via.array.ptr;
    return unpack_count(&parts[0], UINT64_MAX, &histogram->sum) &&
           read_time(&parts[1], &histogram->min) && read_time(&parts[2], &histogram->max) &&
           unpack_bytes(&parts[3], &histogram->buckets) && packed_histogram_verify(histogram);
}

static bool read_field(const msgpack_object *from, field_type_t type, void *value)
{
    switch (type) {
    case COUNT:
        return unpack_count(from, MAX_COUNT, value);
    case STATUS:
        return unpack_count(from, STATUS_LIMIT - 1, value);
    case TIME:
        return read_time(from, value);
    case AMOUNT:
        return read_amount(from, value);
    case KIND:
        return read_kind(from, value);
    case HISTOGRAM:
        return read_histogram(from, value);
    default:
        return unpack_bytes(from, value);
    }
}

/* The first field that is missing or wrong, or NULL. Fields past the known ones are left for later
 * versions to add. */
static const delta_field_t *read_record(const msgpack_object *from, const delta_field_t *fields,
                                        char *record)
{
    size_t count = from->type == MSGPACK_OBJECT_ARRAY ? from->via.array.size : 0;
    for (size_t i = 0; fields[i].type != END; i++)
        if (i >= count ||
            !read_field(&from->via.array.ptr[i], fields[i].type, record + fields[i].offset))
            return &fields[i];
    return NULL;
}

static bool read_section(delta_t *self, delta_section_t section, const msgpack_object *from,
                         GError **error)
{
    const char *key = layouts[section].key;
    if (from->type != MSGPACK_OBJECT_ARRAY || delta_count(self, section) > 0)
        return error_set(error, "\"%s\" is not one array", key);
    for (guint i = 0; i < from->via.array.size; i++) {
        g_array_set_size(self->sections[section], i + 1);
        const delta_field_t *wrong = read_record(&from->via.array.ptr[i], layouts[section].fields,
                                                 delta_at(self, section, i));
        if (wrong)
            return error_set(error, "%s[%u] has no valid %s", key, i, wrong->name);
    }
    return true;
}

static bool read_sections(delta_t *self, const msgpack_object *from, GError **error)
{
    if (from->type != MSGPACK_OBJECT_MAP)
        return error_set(error, "a delta must be a map");
    for (size_t i = 0; i < from->via.map.size; i++) {
        const msgpack_object_kv *pair = &from->via.map.ptr[i];
        view_t key;
        if (!unpack_bytes(&pair->key, &key))
            return error_set(error, "a delta's keys must be strings");
        for (delta_section_t section = 0; section < DELTA_SECTIONS; section++)
            if (view_equal(key, view_of(layouts[section].key)) &&
                !read_section(self, section, &pair->val, error))
                return false;
    }
    return true;
}

static bool check_agreement(const delta_t *self, GError **error)
{
    for (size_t i = 0; i < delta_count(self, DELTA_REQUESTS); i++) {
        const delta_request_t *request = delta_at(self, DELTA_REQUESTS, i);
        if (request->scheduled.count > 0 &&
            request->scheduled.count != request->ok.count + request->failed.count)
            return error_set(error, "requests[%zu] has not one scheduled latency for each", i);
        if (request->cut_off.count > request->traffic.interrupted ||
            request->failed_by_checks > request->failed.count + request->failed_late.count)
            return error_set(error, "requests[%zu] has a part that is larger than its whole", i);
    }
    for (size_t i = 0; i < delta_count(self, DELTA_INCIDENTS); i++) {
        const delta_incident_t *incident = delta_at(self, DELTA_INCIDENTS, i);
        if (incident->kind >= INCIDENT_KINDS)
            return error_set(error, "incidents[%zu] has no valid kind", i);
    }
    for (size_t i = 0; i < delta_count(self, DELTA_STATUSES); i++) {
        const delta_status_t *status = delta_at(self, DELTA_STATUSES, i);
        if (status->request >= delta_count(self, DELTA_REQUESTS))
            return error_set(error, "statuses[%zu] belongs to no request", i);
    }
    for (size_t i = 0; i < delta_count(self, DELTA_STATUS_TIMES); i++) {
        const delta_status_times_t *times = delta_at(self, DELTA_STATUS_TIMES, i);
        if (times->request >= delta_count(self, DELTA_REQUESTS))
            return error_set(error, "status_times[%zu] belongs to no request", i);
    }
    for (size_t i = 0; i < delta_count(self, DELTA_CLOSE_CODES); i++) {
        const delta_status_t *code = delta_at(self, DELTA_CLOSE_CODES, i);
        if (code->request >= delta_count(self, DELTA_STREAMS))
            return error_set(error, "close_codes[%zu] belongs to no stream", i);
    }
    for (size_t i = 0; i < delta_count(self, DELTA_GAUGES); i++) {
        const level_t *level = &((const delta_metric_t *)delta_at(self, DELTA_GAUGES, i))->level;
        if (level->count == 0 || level->last < level->min || level->last > level->max)
            return error_set(error, "gauges[%zu] has no value within its range", i);
    }
    for (size_t i = 0; i < delta_count(self, DELTA_TRANSACTIONS); i++) {
        const delta_metric_t *transaction = delta_at(self, DELTA_TRANSACTIONS, i);
        if (transaction->failures > transaction->durations.count)
            return error_set(error, "transactions[%zu] failed more often than it ran", i);
    }
    for (size_t i = 0; i < delta_count(self, DELTA_ERRORS); i++) {
        const delta_error_t *failure = delta_at(self, DELTA_ERRORS, i);
        if (failure->kind == FAILURE_NONE || failure->count == 0)
            return error_set(error, "errors[%zu] has no kind or no count", i);
    }
    return true;
}

bool delta_decode(delta_t *self, view_t bytes, GError **error)
{
    if (bytes.length > DELTA_MAX_BYTES)
        return error_set(error, "a delta may have at most %zu bytes", DELTA_MAX_BYTES);
    msgpack_unpacked unpacked;
    bool decoded = unpack_checked(bytes, &unpacked, error) &&
                   read_sections(self, &unpacked.data, error) && check_agreement(self, error);
    msgpack_unpacked_destroy(&unpacked);
    return decoded;
}
