/* Every time and duration in Throng is a count of microseconds. */
#pragma once

#include <stdint.h>
#include <time.h>

typedef int64_t usec_t;

#define MILLISECOND INT64_C(1000)
#define SECOND INT64_C(1000000)
#define MINUTE (60 * SECOND)
#define HOUR (60 * MINUTE)
/* Later than any real time, yet safe to add a duration to. */
#define NEVER (INT64_MAX / 4)

static inline usec_t clock_read(clockid_t clock)
{
    struct timespec time;
    clock_gettime(clock, &time);
    return time.tv_sec * SECOND + time.tv_nsec / 1000;
}

static inline usec_t clock_now(void)
{
    return clock_read(CLOCK_MONOTONIC);
}

static inline double clock_seconds(usec_t duration)
{
    return (double)duration / SECOND;
}
