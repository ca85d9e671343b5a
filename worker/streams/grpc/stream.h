/* A gRPC call with a stream of messages in either direction, or both. */
#pragma once

#include "worker/streams/message_stream.h"

extern const stream_protocol_t grpc_stream_protocol;

/* `expected` has a bit for each code that is no failure.
 *
 * It is open once its request is on its way, since a server need not answer before it has a
 * message. The opening is reported when the server first answers, timed from the first message. */
message_stream_t *grpc_stream_new(const stream_setup_t *setup, uint32_t expected, bool compresses);

/* Header lines; empty until they have come. */
view_t grpc_stream_head(const message_stream_t *self);
view_t grpc_stream_trailers(const message_stream_t *self);
