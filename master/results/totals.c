#include "master/results/totals.h"

void totals_clear(totals_t *self)
{
    self->counts = (totals_counts_t){0};
    histogram_clear(&self->latency);
    histogram_clear(&self->scheduled);
}

void totals_reset(totals_t *self)
{
    self->counts = (totals_counts_t){0};
    histogram_reset(&self->latency);
    histogram_reset(&self->scheduled);
}

void totals_add_request(totals_t *self, const delta_request_t *request)
{
    self->counts.records++;
    self->counts.failures += request->failed.count + request->failed_late.count;
    self->counts.interrupted += request->traffic.interrupted;
    self->counts.bytes_received += request->traffic.bytes_received;
    histogram_add(&self->latency, &request->ok);
    histogram_add(&self->latency, &request->failed);
    histogram_add(&self->scheduled, &request->scheduled);
}

void totals_add_group(totals_t *self, const delta_group_t *group)
{
    self->counts.records++;
    self->counts.iterations += group->completed;
    self->counts.started += group->lateness.count;
    self->counts.dropped += group->dropped;
}

void totals_add_metric(totals_t *self, const delta_metric_t *metric)
{
    self->counts.records++;
    self->counts.failures += metric->failures;
    self->counts.amount += metric->amount;
    histogram_add(&self->latency, &metric->durations);
}

static void add_counts(totals_counts_t *self, const totals_counts_t *other)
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

void totals_add_packed(totals_t *self, const packed_totals_t *packed)
{
    add_counts(&self->counts, &packed->counts);
    histogram_add(&self->latency, &packed->latency);
    histogram_add(&self->scheduled, &packed->scheduled);
}

void totals_merge(totals_t *self, const totals_t *other)
{
    add_counts(&self->counts, &other->counts);
    histogram_merge(&self->latency, &other->latency);
    histogram_merge(&self->scheduled, &other->scheduled);
}

void packed_totals_add(packed_totals_t *self, const totals_t *totals)
{
    totals_t sum = {0};
    totals_add_packed(&sum, self);
    totals_merge(&sum, totals);
    packed_totals_clear(self);
    *self =
        (packed_totals_t){sum.counts, histogram_pack(&sum.latency), histogram_pack(&sum.scheduled)};
    totals_clear(&sum);
}

void packed_totals_clear(packed_totals_t *self)
{
    packed_histogram_clear(&self->latency);
    packed_histogram_clear(&self->scheduled);
}
