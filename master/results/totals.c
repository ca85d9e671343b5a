#include "master/results/totals.h"

void tally_clear(tally_t *self)
{
    self->counts = (tally_counts_t){0};
    histogram_clear(&self->latency);
    histogram_clear(&self->scheduled);
}

void tally_reset(tally_t *self)
{
    self->counts = (tally_counts_t){0};
    histogram_reset(&self->latency);
    histogram_reset(&self->scheduled);
}

void tally_add_request(tally_t *self, const delta_request_t *request)
{
    self->counts.records++;
    self->counts.failures += request->failed.count + request->failed_late.count;
    self->counts.interrupted += request->traffic.interrupted;
    self->counts.bytes_received += request->traffic.bytes_received;
    histogram_add(&self->latency, &request->ok);
    histogram_add(&self->latency, &request->failed);
    histogram_add(&self->scheduled, &request->scheduled);
}

void tally_add_group(tally_t *self, const delta_group_t *group)
{
    self->counts.records++;
    self->counts.iterations += group->completed;
    self->counts.started += group->lateness.count;
    self->counts.dropped += group->dropped;
}

void tally_add_metric(tally_t *self, const delta_metric_t *metric)
{
    self->counts.records++;
    self->counts.failures += metric->failures;
    self->counts.amount += metric->amount;
    histogram_add(&self->latency, &metric->durations);
}

static void add_counts(tally_counts_t *self, const tally_counts_t *other)
{
    self->failures += other->failures;
    self->interrupted += other->interrupted;
    self->bytes_received += other->bytes_received;
    self->iterations += other->iterations;
    self->started += other->started;
    self->dropped += other->dropped;
    self->records += other->records;
    self->amount += other->amount;
}

void tally_add_packed(tally_t *self, const packed_tally_t *packed)
{
    add_counts(&self->counts, &packed->counts);
    histogram_add(&self->latency, &packed->latency);
    histogram_add(&self->scheduled, &packed->scheduled);
}

void tally_merge(tally_t *self, const tally_t *other)
{
    add_counts(&self->counts, &other->counts);
    histogram_merge(&self->latency, &other->latency);
    histogram_merge(&self->scheduled, &other->scheduled);
}

void packed_tally_add(packed_tally_t *self, const tally_t *tally)
{
    tally_t sum = {0};
    tally_add_packed(&sum, self);
    tally_merge(&sum, tally);
    packed_tally_clear(self);
    *self =
        (packed_tally_t){sum.counts, histogram_pack(&sum.latency), histogram_pack(&sum.scheduled)};
    tally_clear(&sum);
}

void packed_tally_clear(packed_tally_t *self)
{
    packed_histogram_clear(&self->latency);
    packed_histogram_clear(&self->scheduled);
}
