#include "common/stats/delta.h"

#include "common/stats/delta_layout.h"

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

const delta_layout_t delta_layouts[DELTA_SECTIONS] = {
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
        self->sections[i] = g_array_new(FALSE, TRUE, delta_layouts[i].record_size);
}

void delta_clear(delta_t *self)
{
    for (size_t i = 0; i < DELTA_SECTIONS; i++)
        g_clear_pointer(&self->sections[i], g_array_unref);
}

void *delta_at(const delta_t *self, delta_section_t section, size_t index)
{
    return self->sections[section]->data + index * delta_layouts[section].record_size;
}

void delta_append(delta_t *self, delta_section_t section, const void *record)
{
    g_array_append_vals(self->sections[section], record, 1);
}

void delta_free_histograms(delta_t *self)
{
    for (delta_section_t section = 0; section < DELTA_SECTIONS; section++)
        for (const delta_field_t *field = delta_layouts[section].fields; field->type != END;
             field++)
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
