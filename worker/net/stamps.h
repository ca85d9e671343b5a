/* The kernel stamps what it receives by the wall clock, which may be stepped at any time. This
 * turns such stamps into times of the monotonic clock. */
#pragma once

#include "common/base/clock.h"

/* Two clocks cannot be read at once, so a time may be this many microseconds out. */
enum { STAMPS_NOISE = 5 };

/* Zeroed to begin with. */
typedef struct {
    usec_t offset; /* the wall clock minus the monotonic one; only a step changes it */
    usec_t checked_at;

    /* The last step came between these two times. */
    usec_t earlier_offset, stepped_after, stepped_before;
} stamps_t;

/* Reads both clocks, and returns the monotonic one. Call it after each read that gave a stamp. */
usec_t stamps_check(stamps_t *self);

/* What stamps_check does with its readings. */
void stamps_note(stamps_t *self, usec_t now, usec_t offset);

/* When the bytes arrived, which was not before `earliest`. Where a step leaves that in doubt it is
 * the latest time that is possible, so latency is never understated. */
usec_t stamps_convert(const stamps_t *self, usec_t stamp, usec_t earliest);
