#include "common/stats/traffic.h"

void traffic_record(traffic_t *self, const sample_t *sample)
{
    const timings_t *timings = &sample->timings;
    self->bytes_sent += sample->bytes_sent;
    self->bytes_received += sample->bytes_received;
    self->resent += sample->resent;
    self->connections += timings->of[TIMING_CONNECT] > 0 && sample->failure != FAILURE_CONNECT;
    for (size_t i = 0; i < TIMING_COUNT; i++)
        self->timings[i] += (uint64_t)MAX(timings->of[i], 0);
}

void traffic_merge(traffic_t *self, const traffic_t *other)
{
    self->interrupted += other->interrupted;
    self->bytes_sent += other->bytes_sent;
    self->bytes_received += other->bytes_received;
    self->connections += other->connections;
    self->resent += other->resent;
    for (size_t i = 0; i < TIMING_COUNT; i++)
        self->timings[i] += other->timings[i];
}

void statuses_add(statuses_t *self, int status, uint64_t count)
{
    for (size_t i = 0; i < self->count; i++) {
        if (self->items[i].status == status) {
            self->items[i].count += count;
            return;
        }
    }
    self->items = g_renew(status_count_t, self->items, self->count + 1);
    self->items[self->count++] = (status_count_t){status, count};
}

void statuses_clear(statuses_t *self)
{
    g_free(self->items);
    *self = (statuses_t){0};
}
