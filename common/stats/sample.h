/* One finished request, as it is recorded. */
#pragma once

#include "common/base/clock.h"
#include "common/base/view.h"

typedef enum {
    FAILURE_NONE,
    FAILURE_DNS,
    FAILURE_CONNECT,
    FAILURE_TLS,
    FAILURE_TIMEOUT,
    FAILURE_RESET,
    FAILURE_PROTOCOL,
    FAILURE_STATUS,
    FAILURE_CHECK,
    FAILURE_GENERATOR, /* this machine ran out of descriptors, ports or buffers */
    FAILURE_USER,      /* u:fail, which belongs to no request */
    FAILURE_OTHER,     /* the row that error texts past the limit share */
} failure_t;

/* "dns", "connect" and so on. */
const char *failure_name(failure_t kind);

/* Where a request's time went, summed over its redirects. They add up to its latency. The first
 * three are 0 when no connection was made for it. */
typedef enum {
    TIMING_DNS,
    TIMING_CONNECT,
    TIMING_TLS,
    TIMING_SEND,
    TIMING_WAIT,
    TIMING_TRANSFER,
    TIMING_COUNT,
} timing_t;

extern const char *const timing_names[TIMING_COUNT];

typedef struct {
    usec_t of[TIMING_COUNT];
} timings_t;

typedef struct {
    usec_t started_at; /* on this process's monotonic clock */
    usec_t latency;
    usec_t lateness; /* in the open model, of its iteration's start plus `queued`; otherwise -1 */
    usec_t queued;   /* for a pooled connection or an HTTP/2 stream; not in the latency */
    usec_t unread; /* between its reply reaching this machine and being read; not in the latency */
    usec_t unsure; /* of the latency, the most that may be the worker's own delay */
    timings_t timings;
    uint64_t bytes_sent, bytes_received;
    int status; /* 0 with no reply */
    failure_t failure;
    const char *message; /* the failure in a few words that do not vary between requests */
    uint32_t user_id;
    uint32_t resent; /* how often it was sent again after its connection closed */
} sample_t;
