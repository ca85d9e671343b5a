#include "master/results/totals.h"

#include "common/stats/scheduled.h"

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

static bool keeps_scheduled(totals_t *self, uint64_t added)
{
    return scheduled_is_kept(&self->scheduled, added > 0, &self->latency, NULL);
}

void totals_add_request(totals_t *self, const delta_request_t *request)
{
    self->counts.records++;
    self->counts.count += request->ok.count + request->failed.count;
    self->counts.failures += request->failed.count + request->failed_late.count;
    self->counts.bytes_received += request->traffic.bytes_received;
    if (keeps_scheduled(self, request->scheduled.count))
        delta_add_scheduled(request, &self->scheduled);
    histogram_add(&self->latency, &request->ok);
    histogram_add(&self->latency, &request->failed);
}

void totals_add_hung(totals_t *self, const packed_histogram_t *waits)
{
    self->counts.records++;
    self->counts.hung += waits->count;
    if (keeps_scheduled(self, waits->count))
        histogram_add(&self->scheduled, waits);
}

void totals_add_group(totals_t *self, const delta_group_t *group)
{
    self->counts.iterations += group->completed;
    self->counts.started += group->lateness.count;
    self->counts.dropped += group->dropped;
    self->counts.attempts += group->completed + group->interrupted;
    self->counts.failed_attempts += group->failed;
}

void totals_add_metric(totals_t *self, const delta_metric_t *metric)
{
    self->counts.records++;
    self->counts.count += metric->durations.count + metric->level.count;
    level_merge(&self->counts.level, &metric->level);
    self->counts.failures += metric->failures;
    self->counts.amount += metric->amount;
    histogram_add(&self->latency, &metric->durations);
}

void totals_add_stream(totals_t *self, const delta_stream_t *stream, filter_of_t of)
{
    self->counts.records++;
    if (of <= OF_DURATION) {
        self->counts.count += stream->times[of].count;
        histogram_add(&self->latency, &stream->times[of]);
    } else if (of != OF_NOTHING) {
        self->counts.count += of == OF_SENT ? stream->counts.sent : delta_stream_received(stream);
    } else {
        self->counts.count += stream->counts.opened;
        self->counts.closed += stream->times[STREAM_DURATION].count;
        self->counts.failures += stream->counts.failed;
    }
}

void totals_add_check(totals_t *self, const delta_check_t *check)
{
    self->counts.records++;
    self->counts.count += check->passed + check->failed;
    self->counts.failures += check->failed;
}

void totals_add_step(totals_t *self, const delta_step_t *step)
{
    totals_add_metric(self,
                      &(delta_metric_t){.durations = step->durations, .failures = step->failed});
}

static void add_counts(totals_counts_t *self, const totals_counts_t *other)
{
    self->count += other->count;
    self->failures += other->failures;
    self->hung += other->hung;
    self->bytes_received += other->bytes_received;
    self->iterations += other->iterations;
    self->started += other->started;
    self->dropped += other->dropped;
    self->attempts += other->attempts;
    self->failed_attempts += other->failed_attempts;
    self->records += other->records;
    self->arrival_records += other->arrival_records;
    self->closed += other->closed;
    waiting_merge(&self->waiting, other->waiting);
    self->amount += other->amount;
    level_merge(&self->level, &other->level);
}

void totals_add_packed(totals_t *self, const packed_totals_t *packed)
{
    add_counts(&self->counts, &packed->counts);
    if (keeps_scheduled(self, packed->scheduled.count))
        histogram_add(&self->scheduled,
                      packed->scheduled.count > 0 ? &packed->scheduled : &packed->latency);
    histogram_add(&self->latency, &packed->latency);
}

void totals_merge(totals_t *self, const totals_t *other)
{
    add_counts(&self->counts, &other->counts);
    if (keeps_scheduled(self, other->scheduled.count))
        histogram_merge(&self->scheduled, totals_judged(other));
    histogram_merge(&self->latency, &other->latency);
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
