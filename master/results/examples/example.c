#include "master/results/examples/example.h"

#include "master/summary/values.h"

enum { JSON_OVERHEAD = 400 };

example_t *example_new(const delta_sample_t *sample, const char *worker)
{
    example_t head = {*sample, view_of(worker ? worker : "")};
    view_t *texts[] = {&head.sample.method,  &head.sample.name,   &head.sample.url,
                       &head.sample.message, &head.sample.detail, &head.worker};
    size_t length = 0;
    for (size_t i = 0; i < G_N_ELEMENTS(texts); i++)
        length += texts[i]->length;
    example_t *self = g_rc_box_alloc(sizeof head + length);
    char *to = self->texts;
    for (size_t i = 0; i < G_N_ELEMENTS(texts); to += texts[i++]->length)
        texts[i]->data = texts[i]->length ? memcpy(to, texts[i]->data, texts[i]->length) : "";
    *self = head;
    return self;
}

example_t *example_ref(example_t *self)
{
    return g_rc_box_acquire(self);
}

GPtrArray *example_list_new(void)
{
    return g_ptr_array_new_with_free_func(g_rc_box_release);
}

size_t example_size(const example_t *self)
{
    return JSON_OVERHEAD + g_rc_box_get_size((example_t *)self) - sizeof *self;
}

json_t *example_json(const example_t *self, usec_t started_utc)
{
    const delta_sample_t *sample = &self->sample;
    bool failed = sample->failure != FAILURE_NONE;
    traffic_t traffic = {0};
    traffic_record(&traffic, &(sample_t){.timings = sample->timings});
    json_t *json = json_object();
    value_set(json, "time", value_utc(started_utc + sample->started_at));
    value_set_number(json, "time_s", clock_seconds(sample->started_at));
    value_set(json, "worker", value_label(self->worker));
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
