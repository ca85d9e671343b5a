#include "common/stats/status.h"

#include <glib.h>

const char *const grpc_code_names[] = {"OK",
                                       "CANCELLED",
                                       "UNKNOWN",
                                       "INVALID_ARGUMENT",
                                       "DEADLINE_EXCEEDED",
                                       "NOT_FOUND",
                                       "ALREADY_EXISTS",
                                       "PERMISSION_DENIED",
                                       "RESOURCE_EXHAUSTED",
                                       "FAILED_PRECONDITION",
                                       "ABORTED",
                                       "OUT_OF_RANGE",
                                       "UNIMPLEMENTED",
                                       "INTERNAL",
                                       "UNAVAILABLE",
                                       "DATA_LOSS",
                                       "UNAUTHENTICATED",
                                       NULL};

status_label_t status_label(int status)
{
    static const char *const others[] = {"answered", "server", "client", "failed"};
    status_label_t label;
    if (status < STATUS_GRPC || status >= STATUS_LIMIT)
        g_snprintf(label.text, sizeof label.text, "%d", status);
    else if (status < STATUS_ANSWERED)
        g_strlcpy(label.text, grpc_code_names[status - STATUS_GRPC], sizeof label.text);
    else
        g_strlcpy(label.text, others[status - STATUS_ANSWERED], sizeof label.text);
    return label;
}
