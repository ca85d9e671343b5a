/* What gRPC adds to HTTP/2: its statuses, deadlines and the prefix of each message. */
#pragma once

#include "common/stats/status.h"
#include "worker/http/client.h"
#include "worker/streams/framing.h"

typedef struct {
    int code;
    net_failure_t failure; /* set even for a code that the script expects */
    view_t details;        /* the server's grpc-message, still percent-encoded */
} grpc_outcome_t;

/* Whether a reply's head is the start of messages, rather than the whole answer. */
bool grpc_head_goes_on(const http_reply_t *reply);

/* How a call ended. */
grpc_outcome_t grpc_judge(const http_reply_t *reply);

/* Gives the reply that status, and its failure unless the bit of its code is in `expected`. */
void grpc_apply(http_reply_t *reply, const grpc_outcome_t *outcome, uint32_t expected);

/* Appends a message with its prefix. */
void grpc_write_message(buffer_t *out, view_t message, bool compresses);

/* Takes the prefix off a whole frame. A compressed message is put into the empty `scratch`. Returns
 * an outcome of GRPC_OK, or why it cannot be read. */
grpc_outcome_t grpc_read_message(view_t *frame, size_t limit, buffer_t *scratch);
grpc_outcome_t grpc_too_long(void);
grpc_outcome_t grpc_malformed(const char *message);

typedef struct {
    char text[16];
} grpc_timeout_t;

grpc_timeout_t grpc_timeout(usec_t timeout);
