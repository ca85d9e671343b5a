/* An HTTP reply, read as it comes: as server-sent events, lines or chunks. */
#pragma once

#include "worker/streams/message_stream.h"

typedef enum { READ_BY_TYPE, READ_EVENTS, READ_LINES, READ_CHUNKS } http_reading_t;

extern const stream_protocol_t http_stream_protocol;

message_stream_t *http_stream_new(const stream_setup_t *setup);

/* Until this is called, what comes is only kept, with its times. False if it is being read in
 * another way already. */
bool http_stream_read_as(message_stream_t *self, http_reading_t reading);
