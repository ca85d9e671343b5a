#include "master/results/examples.h"

#include "master/summary/read.h"
#include "master/summary/values.h"

enum { MAX_FAILED = 50, MAX_ALIKE = 3 };

json_t *examples_new(void)
{
    return json_pack("{s[]s[]}", "failed", "slowest");
}

static json_t *example_json(const delta_sample_t *sample, const char *worker, usec_t started_utc)
{
    bool failed = sample->failure != FAILURE_NONE;
    traffic_t traffic = {0};
    traffic_record(&traffic, &(sample_t){.timings = sample->timings});
    json_t *json = json_object();
    value_set(json, "time", value_utc(started_utc + sample->started_at));
    value_set_number(json, "time_s", clock_seconds(sample->started_at));
    value_set(json, "worker", value_text_or_null(worker));
    value_set_count(json, "user", sample->user_id);
    value_set(json, "method", value_label(sample->method));
    value_set(json, "name", value_label(sample->name));
    value_set(json, "url", value_label(sample->url));
    value_set_count(json, "status", sample->status);
    value_set(json, "status_text", json_string(status_label((int)sample->status).text));
    value_set(json, "kind", failed ? json_string(failure_name(sample->failure)) : json_null());
    value_set(json, "message", failed ? value_label(sample->message) : json_null());
    value_set(json, "latency_ms", value_milliseconds(sample->latency));
    value_set(json, "timings_ms", value_timings(&traffic, 1));
    value_set(json, "reply", value_label(sample->detail));
    return json;
}

static bool wants_failed(const json_t *examples, const delta_sample_t *sample)
{
    if (summary_length(examples, "failed") >= MAX_FAILED)
        return false;
    json_auto_t *message = value_label(sample->message);
    size_t alike = 0;
    const json_t *example;
    for (EACH_IN(example, examples, "failed"))
        alike += json_equal(json_object_get(example, "message"), message) &&
                 view_equal(view_of(summary_text(example, "name")), sample->name);
    return alike < MAX_ALIKE;
}

static size_t place_among(const json_t *slowest, const delta_sample_t *sample)
{
    double latency = (double)sample->latency / MILLISECOND;
    size_t place = json_array_size(slowest);
    while (place > 0 && summary_number(json_array_get(slowest, place - 1), "latency_ms") < latency)
        place--;
    return place;
}

void examples_add(json_t *examples, const delta_t *delta, const char *worker, usec_t started_utc)
{
    for (size_t i = 0; i < delta_count(delta, DELTA_FAILED); i++) {
        const delta_sample_t *sample = delta_at(delta, DELTA_FAILED, i);
        if (wants_failed(examples, sample))
            json_array_append_new(json_object_get(examples, "failed"),
                                  example_json(sample, worker, started_utc));
    }
    json_t *slowest = json_object_get(examples, "slowest");
    for (size_t i = 0; i < delta_count(delta, DELTA_SLOWEST); i++) {
        const delta_sample_t *sample = delta_at(delta, DELTA_SLOWEST, i);
        size_t place = place_among(slowest, sample);
        if (place < DELTA_MAX_SLOWEST)
            json_array_insert_new(slowest, place, example_json(sample, worker, started_utc));
        if (json_array_size(slowest) > DELTA_MAX_SLOWEST)
            json_array_remove(slowest, DELTA_MAX_SLOWEST);
    }
}

json_t *examples_of_request(const json_t *examples, const char *method, const char *name)
{
    json_t *own = examples_new();
    const json_t *example;
    for (const char *const *list = (const char *[]){"failed", "slowest", NULL}; *list; list++)
        for (EACH_IN(example, examples, *list))
            if (g_str_equal(summary_text(example, "method"), method) &&
                g_str_equal(summary_text(example, "name"), name))
                json_array_append_new(json_object_get(own, *list), json_deep_copy(example));
    return own;
}
