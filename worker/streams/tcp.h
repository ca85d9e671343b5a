/* Messages over a bare TCP or TLS connection. */
#pragma once

#include "worker/streams/framing.h"
#include "worker/streams/message_stream.h"

/* Takes over the endpoint's reference to its origin. */
message_stream_t *tcp_stream_new(const stream_setup_t *setup, const endpoint_t *endpoint,
                                 const framing_t *framing, usec_t connect_timeout);
