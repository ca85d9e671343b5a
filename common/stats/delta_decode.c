/* Reads a delta from msgpack, and checks that its parts agree. */
#include <math.h>

#include "common/base/msgpack.h"
#include "common/stats/delta_layout.h"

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
    const char *key = delta_layouts[section].key;
    if (from->type != MSGPACK_OBJECT_ARRAY || delta_count(self, section) > 0)
        return error_set(error, "\"%s\" is not one array", key);
    for (guint i = 0; i < from->via.array.size; i++) {
        g_array_set_size(self->sections[section], i + 1);
        const delta_field_t *wrong = read_record(
            &from->via.array.ptr[i], delta_layouts[section].fields, delta_at(self, section, i));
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
            if (view_equal(key, view_of(delta_layouts[section].key)) &&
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
