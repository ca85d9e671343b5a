#include "worker/stats/pending_samples.h"

#include "common/base/redact/redact.h"

enum { MAX_PENDING = 100000, CACHED_ROWS = 256, EXCERPT_LENGTH = 500 };

/* A line of --samples waits no longer than this for a check. */
#define LONGEST_HOLD MINUTE

typedef struct pending {
    TAILQ_ENTRY(pending) by_age; /* or among the spare ones */
    TAILQ_ENTRY(pending) by_job;
    pending_list_t *list;
    uint64_t serial; /* 0 while it is spare */
    bool counted;    /* and only its line is still held */
    bool aged;       /* an iteration has ended since */
    recorder_row_t *row;
    sample_t sample;
    char *url, *user_name; /* if samples are kept */
} pending_t;

typedef struct {
    recorder_row_t *row;
    uint32_t group;
    uint8_t method_length, name_length;
    char method[8], name[106];
} cached_row_t;

struct pending_samples {
    recorder_t *stats;
    body_reader_t bodies;
    pending_list_t pending, counted;
    pending_list_t spare; /* none is freed before the end, so a sample_ref_t never dangles */
    size_t allocated;
    uint64_t last_serial, flushed_serial;
    cached_row_t rows[CACHED_ROWS];
};

pending_samples_t *pending_samples_new(recorder_t *stats, body_reader_t bodies)
{
    pending_samples_t *self = g_new0(pending_samples_t, 1);
    self->stats = stats;
    self->bodies = bodies;
    TAILQ_INIT(&self->pending);
    TAILQ_INIT(&self->counted);
    TAILQ_INIT(&self->spare);
    return self;
}

void pending_samples_destroy(pending_samples_t **self)
{
    pending_samples_t *samples = g_steal_pointer(self);
    if (!samples)
        return;
    pending_samples_flush(samples, true);
    for (pending_t *pending = TAILQ_FIRST(&samples->spare), *next; pending; pending = next) {
        next = TAILQ_NEXT(pending, by_age);
        g_free(pending);
    }
    g_free(samples);
}

/* Lua keeps one copy of each string, so a name's address picks its slot without hashing it. */
recorder_row_t *pending_samples_row(pending_samples_t *self, uint32_t group, view_t method,
                                    view_t name)
{
    uintptr_t slot = ((uintptr_t)name.data >> 4) + group + method.length;
    cached_row_t *cached = &self->rows[slot % CACHED_ROWS];
    if (cached->row && cached->group == group &&
        view_equal(name, (view_t){cached->name, cached->name_length}) &&
        view_equal(method, (view_t){cached->method, cached->method_length}))
        return cached->row;
    recorder_row_t *row = recorder_row(self->stats, group, method, name);
    if (method.length <= sizeof cached->method && name.length <= sizeof cached->name) {
        *cached = (cached_row_t){row, group, (uint8_t)method.length, (uint8_t)name.length, "", ""};
        memcpy(cached->method, method.data, method.length);
        memcpy(cached->name, name.data, name.length);
    }
    return row;
}

static void offer_example(pending_samples_t *self, const sample_ref_t *ref)
{
    if (!recorder_wants_example(self->stats, ref->row, &ref->sample))
        return;
    g_autofree char *url = redact_http(ref->url);
    view_t body = self->bodies.read(self->bodies.context, ref, EXCERPT_LENGTH + REDACT_MARGIN);
    g_autofree char *excerpt = redact_excerpt(body, EXCERPT_LENGTH);
    recorder_add_example(self->stats, ref->row, &ref->sample, view_of(url), view_of(excerpt));
}

/* Counts it now, and leaves its line for later. */
static void count(pending_samples_t *self, pending_t *pending)
{
    recorder_record(self->stats, pending->row, &pending->sample);
    pending->counted = true;
    TAILQ_REMOVE(&self->pending, pending, by_age);
    TAILQ_INSERT_TAIL(&self->counted, pending, by_age);
}

static void record(pending_samples_t *self, pending_t *pending)
{
    if (!pending->counted)
        recorder_record(self->stats, pending->row, &pending->sample);
    if (pending->url) {
        recorder_log_sample(self->stats, pending->row, &pending->sample, view_of(pending->url),
                            view_of(pending->user_name));
        g_clear_pointer(&pending->url, g_free);
        g_clear_pointer(&pending->user_name, g_free);
    }
    pending->serial = 0;
    TAILQ_REMOVE(pending->list, pending, by_job);
    TAILQ_REMOVE(pending->counted ? &self->counted : &self->pending, pending, by_age);
    TAILQ_INSERT_HEAD(&self->spare, pending, by_age);
}

static pending_t *take_spare(pending_samples_t *self)
{
    if (TAILQ_EMPTY(&self->spare) && self->allocated < MAX_PENDING) {
        self->allocated++;
        return g_new0(pending_t, 1);
    }
    if (TAILQ_EMPTY(&self->spare))
        record(self, TAILQ_FIRST(TAILQ_EMPTY(&self->counted) ? &self->pending : &self->counted));
    pending_t *pending = TAILQ_FIRST(&self->spare);
    TAILQ_REMOVE(&self->spare, pending, by_age);
    return pending;
}

/* Examples are told apart by their messages, so this comes before one is offered. The sample
 * borrows what is returned. */
static GString *redact_failure(sample_t *sample)
{
    GString *redacted = sample->message ? redact_if_secret(view_of(sample->message)) : NULL;
    if (redacted)
        sample->message = redacted->str;
    return redacted;
}

void pending_samples_add(pending_samples_t *self, sample_ref_t *ref, pending_list_t *list,
                         const char *user_name)
{
    recorder_note_outcome(ref->row, ref->sample.failure != FAILURE_NONE);
    const char *message = ref->sample.message;
    G_GNUC_UNUSED g_autoptr(GString) redacted = redact_failure(&ref->sample);
    pending_t *pending = ref->pending = take_spare(self);
    pending->serial = ref->serial = ++self->last_serial;
    pending->counted = pending->aged = false;
    pending->list = list;
    pending->row = ref->row;
    pending->sample = ref->sample;
    if (user_name) {
        pending->url = redact_http(ref->url);
        pending->user_name = redact_message(view_of(user_name));
    }
    TAILQ_INSERT_TAIL(list, pending, by_job);
    TAILQ_INSERT_TAIL(&self->pending, pending, by_age);
    offer_example(self, ref);
    if (ref->sample.failure != FAILURE_NONE)
        record(self, pending);
    ref->sample.message = message;
}

void pending_samples_fail(pending_samples_t *self, sample_ref_t *ref, failure_t kind,
                          const char *message)
{
    ref->sample.failure = kind;
    ref->sample.message = message;
    G_GNUC_UNUSED g_autoptr(GString) redacted = redact_failure(&ref->sample);
    offer_example(self, ref);
    pending_t *pending = ref->pending->serial == ref->serial ? ref->pending : NULL;
    if (!pending || pending->counted)
        recorder_record_late_failure(self->stats, ref->row, &ref->sample);
    if (pending) {
        pending->sample = ref->sample;
        record(self, pending);
    } else if (ref->serial > self->flushed_serial) {
        recorder_count_stale_sample(self->stats);
    }
    ref->sample.message = NULL;
}

void pending_samples_release(pending_samples_t *self, pending_list_t *list)
{
    while (!TAILQ_EMPTY(list))
        record(self, TAILQ_FIRST(list));
}

void pending_samples_hold_lines(pending_samples_t *self, pending_list_t *list,
                                pending_list_t *lines)
{
    for (pending_t *pending; (pending = TAILQ_FIRST(list)) && pending->url;) {
        if (!pending->counted)
            count(self, pending);
        TAILQ_REMOVE(list, pending, by_job);
        TAILQ_INSERT_TAIL(lines, pending, by_job);
        pending->list = lines;
    }
}

void pending_samples_age_lines(pending_samples_t *self, pending_list_t *lines)
{
    while (!TAILQ_EMPTY(lines) && TAILQ_FIRST(lines)->aged)
        record(self, TAILQ_FIRST(lines));
    for (pending_t *pending = TAILQ_FIRST(lines); pending; pending = TAILQ_NEXT(pending, by_job))
        pending->aged = true;
}

void pending_samples_flush(pending_samples_t *self, bool with_lines)
{
    for (pending_t *pending; (pending = TAILQ_FIRST(&self->pending));)
        (pending->url ? count : record)(self, pending);
    if (with_lines)
        self->flushed_serial = self->last_serial;
    while (!TAILQ_EMPTY(&self->counted)) {
        const sample_t *oldest = &TAILQ_FIRST(&self->counted)->sample;
        const sample_t *newest = &TAILQ_LAST(&self->counted, pending_list)->sample;
        if (!with_lines && oldest->started_at + oldest->latency + LONGEST_HOLD > newest->started_at)
            break;
        record(self, TAILQ_FIRST(&self->counted));
    }
}
