#include "master/monitor/interpreter.h"

#include "master/monitor/formulas.h"

struct interpreter {
    size_t endpoint;
    const monitor_t *monitors;
    size_t monitor_count;
    GHashTable *wanted; /* the names of metrics */

    exposition_t *reply;
    snapshot_t *snapshot;
    GError *error;

    snapshot_t *last_good;
    usec_t last_good_at, last_at; /* NEVER before the first */
};

static bool wants(void *context, const char *name)
{
    return g_hash_table_contains(((interpreter_t *)context)->wanted, name);
}

static bool take(void *context, const exposition_sample_t *sample, GError **error)
{
    interpreter_t *self = context;
    for (size_t i = 0; i < self->monitor_count; i++)
        if (formula_takes(&self->monitors[i], sample))
            return snapshot_add(self->snapshot, sample, error);
    return true;
}

static void begin_reply(interpreter_t *self)
{
    self->reply = exposition_new((exposition_sink_t){wants, take, self});
    self->snapshot = snapshot_new();
}

static void drop_reply(interpreter_t *self)
{
    exposition_free(self->reply);
    snapshot_destroy(&self->snapshot);
    g_clear_error(&self->error);
}

interpreter_t *interpreter_new(const plan_t *plan, size_t endpoint)
{
    interpreter_t *self = g_new(interpreter_t, 1);
    *self = (interpreter_t){.endpoint = endpoint,
                            .monitors = plan->monitors + plan->endpoints[endpoint].first_monitor,
                            .monitor_count = plan->endpoints[endpoint].monitor_count,
                            .wanted = g_hash_table_new(g_str_hash, g_str_equal),
                            .last_good_at = NEVER,
                            .last_at = NEVER};
    for (size_t i = 0; i < self->monitor_count; i++)
        formula_list_metrics(&self->monitors[i], self->wanted);
    begin_reply(self);
    return self;
}

void interpreter_destroy(interpreter_t **self)
{
    if (!*self)
        return;
    drop_reply(*self);
    snapshot_destroy(&(*self)->last_good);
    g_hash_table_unref((*self)->wanted);
    g_clear_pointer(self, g_free);
}

bool interpreter_feed(interpreter_t *self, view_t piece)
{
    return !self->error && exposition_feed(self->reply, piece, &self->error);
}

static void read_snapshot(interpreter_t *self, scrape_t *scrape)
{
    if (self->last_good)
        snapshot_compare(self->snapshot, self->last_good, scrape->until - self->last_good_at);
    for (size_t i = 0; i < self->monitor_count; i++)
        scrape->readings[i] = formula_read(&self->monitors[i], self->snapshot);
    scrape->of_process = formula_is_of_process(self->snapshot);
    snapshot_destroy(&self->last_good);
    self->last_good = g_steal_pointer(&self->snapshot);
    self->last_good_at = scrape->until;
}

scrape_t *interpreter_finish(interpreter_t *self, usec_t at, const char *failure)
{
    if (!failure && !self->error)
        exposition_finish(self->reply, &self->error);
    scrape_t *scrape = g_malloc(sizeof *scrape + self->monitor_count * sizeof *scrape->readings);
    *scrape = (scrape_t){.endpoint = self->endpoint,
                         .from = MIN(self->last_at, at),
                         .until = at,
                         .rates_from = MIN(self->last_good_at, at),
                         .error = g_strdup(self->error ? self->error->message : failure)};
    for (size_t i = 0; i < self->monitor_count; i++)
        scrape->readings[i] = (scrape_reading_t){.value = NAN};
    if (!scrape->error)
        read_snapshot(self, scrape);
    self->last_at = at;
    drop_reply(self);
    begin_reply(self);
    return scrape;
}
