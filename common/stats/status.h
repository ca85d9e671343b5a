/* How a request or a stream ended, in one range of numbers for all protocols. 0 is no reply, HTTP's
 * statuses and WebSocket's close codes stand for themselves, and the rest follow. */
#pragma once

enum {
    GRPC_OK,
    GRPC_CANCELLED,
    GRPC_UNKNOWN,
    GRPC_INVALID_ARGUMENT,
    GRPC_DEADLINE_EXCEEDED,
    GRPC_NOT_FOUND,
    GRPC_ALREADY_EXISTS,
    GRPC_PERMISSION_DENIED,
    GRPC_RESOURCE_EXHAUSTED,
    GRPC_FAILED_PRECONDITION,
    GRPC_ABORTED,
    GRPC_OUT_OF_RANGE,
    GRPC_UNIMPLEMENTED,
    GRPC_INTERNAL,
    GRPC_UNAVAILABLE,
    GRPC_DATA_LOSS,
    GRPC_UNAUTHENTICATED,
    GRPC_CODES,
};

enum {
    STATUS_GRPC = 5000,                         /* plus the code */
    STATUS_ANSWERED = STATUS_GRPC + GRPC_CODES, /* in a protocol that has no statuses */
    STATUS_ENDED_BY_SERVER,
    STATUS_ENDED_BY_CLIENT,
    STATUS_BROKEN,
    STATUS_LIMIT,
};

/* NULL-terminated. */
extern const char *const grpc_code_names[];

typedef struct {
    char text[24];
} status_label_t;

/* Such as "404", "1006", "NOT_FOUND" or "server". */
status_label_t status_label(int status);
