/* What the control thread learns from the master, for the load thread to read at any time. */
#pragma once

#include <stdatomic.h>

#include "common/base/clock.h"

typedef struct {
    _Atomic usec_t until;        /* on this machine's clock: no load is sent after it */
    _Atomic usec_t clock_offset; /* the master's clock minus this machine's */
} master_lease_t;
