#include "common/stats/sample.h"

const char *const timing_names[TIMING_COUNT] = {"dns",  "connect", "tls",
                                                "send", "wait",    "transfer"};

const char *failure_name(failure_t kind)
{
    static const char *const names[] = {
        [FAILURE_NONE] = "",
        [FAILURE_DNS] = "dns",
        [FAILURE_CONNECT] = "connect",
        [FAILURE_TLS] = "tls",
        [FAILURE_TIMEOUT] = "timeout",
        [FAILURE_RESET] = "reset",
        [FAILURE_PROTOCOL] = "protocol",
        [FAILURE_STATUS] = "status",
        [FAILURE_CHECK] = "check",
        [FAILURE_GENERATOR] = "generator",
        [FAILURE_USER] = "user",
        [FAILURE_OTHER] = "other",
    };
    return names[kind];
}
