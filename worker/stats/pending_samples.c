#include "worker/stats/pending_samples.h"

enum { MOST_HELD = 100000, CACHED_ROWS = 256, EXCERPT_LENGTH = 500 };

typedef struct held {
    TAILQ_ENTRY(held) by_age; /* or among the spare ones */
    TAILQ_ENTRY(held) by_job;
    held_list_t *list;
    uint64_t serial; /* 0 while it is spare */
    stats_row_t *row;
    sample_t sample;
    char *url, *user_name; /* if samples are kept */
} held_t;

typedef struct {
    stats_row_t *row;
    uint32_t group;
    uint8_t method_length, name_length;
    char method[8], name[106];
} cached_row_t;

struct ledger {
    stats_t *stats;
    const mask_t *mask;
    held_list_t held, spare; /* none is freed before the end, so receipts may point to them */
    size_t allocated;
    uint64_t last_serial;
    cached_row_t rows[CACHED_ROWS];
};

ledger_t *ledger_new(stats_t *stats, const mask_t *mask)
{
    ledger_t *self = g_new0(ledger_t, 1);
    self->stats = stats;
    self->mask = mask;
    TAILQ_INIT(&self->held);
    TAILQ_INIT(&self->spare);
    return self;
}

void ledger_destroy(ledger_t **self)
{
    ledger_t *ledger = g_steal_pointer(self);
    if (!ledger)
        return;
    ledger_flush(ledger);
    for (held_t *held = TAILQ_FIRST(&ledger->spare), *next; held; held = next) {
        next = TAILQ_NEXT(held, by_age);
        g_free(held);
    }
    g_free(ledger);
}

/* Lua keeps one copy of each string, so a name's address picks its slot without hashing it. */
stats_row_t *ledger_row(ledger_t *self, uint32_t group, view_t method, view_t name)
{
    uintptr_t slot = ((uintptr_t)name.data >> 4) + group + method.length;
    cached_row_t *cached = &self->rows[slot % CACHED_ROWS];
    if (cached->row && cached->group == group &&
        view_equal(name, (view_t){cached->name, cached->name_length}) &&
        view_equal(method, (view_t){cached->method, cached->method_length}))
        return cached->row;
    g_autofree char *masked = mask_name(self->mask, name);
    stats_row_t *row = stats_row(self->stats, group, method, masked ? view_of(masked) : name);
    if (method.length <= sizeof cached->method && name.length <= sizeof cached->name) {
        *cached = (cached_row_t){row, group, (uint8_t)method.length, (uint8_t)name.length, "", ""};
        memcpy(cached->method, method.data, method.length);
        memcpy(cached->name, name.data, name.length);
    }
    return row;
}

static void offer_example(ledger_t *self, const receipt_t *receipt)
{
    if (!stats_wants_example(self->stats, &receipt->sample))
        return;
    g_autofree char *url = mask_text(self->mask, receipt->url);
    g_autofree char *excerpt = mask_excerpt(self->mask, receipt->body, EXCERPT_LENGTH);
    stats_add_example(self->stats, receipt->row, &receipt->sample, view_of(url), view_of(excerpt));
}

static void record(ledger_t *self, held_t *held)
{
    stats_record(self->stats, held->row, &held->sample);
    if (held->url) {
        stats_log_sample(self->stats, held->row, &held->sample, view_of(held->url),
                         view_of(held->user_name));
        g_clear_pointer(&held->url, g_free);
        g_clear_pointer(&held->user_name, g_free);
    }
    held->serial = 0;
    TAILQ_REMOVE(held->list, held, by_job);
    TAILQ_REMOVE(&self->held, held, by_age);
    TAILQ_INSERT_HEAD(&self->spare, held, by_age);
}

static held_t *take_spare(ledger_t *self)
{
    if (TAILQ_EMPTY(&self->spare) && self->allocated < MOST_HELD) {
        self->allocated++;
        return g_new0(held_t, 1);
    }
    if (TAILQ_EMPTY(&self->spare))
        record(self, TAILQ_FIRST(&self->held));
    held_t *held = TAILQ_FIRST(&self->spare);
    TAILQ_REMOVE(&self->spare, held, by_age);
    return held;
}

void ledger_enter(ledger_t *self, receipt_t *receipt, held_list_t *list, const char *user_name)
{
    held_t *held = receipt->held = take_spare(self);
    held->serial = receipt->serial = ++self->last_serial;
    held->list = list;
    held->row = receipt->row;
    held->sample = receipt->sample;
    if (user_name) {
        held->url = mask_text(self->mask, receipt->url);
        held->user_name = g_strdup(user_name);
    }
    TAILQ_INSERT_TAIL(list, held, by_job);
    TAILQ_INSERT_TAIL(&self->held, held, by_age);
    offer_example(self, receipt);
    if (receipt->sample.failure != FAILURE_NONE)
        record(self, held);
}

void ledger_fail(ledger_t *self, receipt_t *receipt, const char *message)
{
    g_autofree char *masked = mask_message(self->mask, view_of(message));
    receipt->sample.failure = FAILURE_CHECK;
    receipt->sample.message = masked;
    offer_example(self, receipt);
    if (receipt->held->serial == receipt->serial) {
        receipt->held->sample = receipt->sample;
        record(self, receipt->held);
    } else {
        stats_record_late_failure(self->stats, receipt->row, &receipt->sample);
    }
    receipt->sample.message = NULL;
}

void ledger_release(ledger_t *self, held_list_t *list)
{
    while (!TAILQ_EMPTY(list))
        record(self, TAILQ_FIRST(list));
}

void ledger_flush(ledger_t *self)
{
    ledger_release(self, &self->held);
}
