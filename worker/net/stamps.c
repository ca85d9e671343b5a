#include "worker/net/stamps.h"

#include <stdbool.h>
#include <stdlib.h>

enum { MAX_READINGS = 16 };

void stamps_note(stamps_t *self, usec_t now, usec_t offset)
{
    if (llabs(offset - self->offset) > STAMPS_NOISE) {
        self->earlier_offset = self->offset;
        self->offset = offset;
        self->stepped_after = self->checked_at;
        self->stepped_before = now;
    }
    self->checked_at = now;
}

usec_t stamps_check(stamps_t *self)
{
    usec_t now = clock_now();
    usec_t offset = clock_read(CLOCK_REALTIME) - now;
    /* Being preempted between the two readings looks like a step, until a third tells otherwise. */
    for (int i = 0; i < MAX_READINGS && llabs(offset - self->offset) > STAMPS_NOISE; i++) {
        usec_t before = now;
        now = clock_now();
        if (now - before <= 1)
            break;
        offset = clock_read(CLOCK_REALTIME) - now;
    }
    stamps_note(self, now, offset);
    return now;
}

static bool is_between(usec_t at, usec_t from, usec_t until)
{
    return at >= from - STAMPS_NOISE && at <= until + STAMPS_NOISE;
}

usec_t stamps_convert(const stamps_t *self, usec_t stamp, usec_t earliest)
{
    usec_t now = self->checked_at;
    usec_t after_step = stamp - self->offset, before_step = stamp - self->earlier_offset;
    bool may_be_after = after_step >= self->stepped_after && is_between(after_step, earliest, now);
    bool may_be_before = is_between(before_step, earliest, self->stepped_before);
    usec_t at = now;
    if (may_be_after && (!may_be_before || after_step > before_step))
        at = after_step;
    else if (may_be_before)
        at = before_step;
    return at < now ? at : now;
}
