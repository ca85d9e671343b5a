/* A WebSocket: its handshake, which is an HTTP request, and then its messages. */
#pragma once

#include "worker/streams/message_stream.h"

enum { WEBSOCKET_MAX_HEADERS = 6 };

/* `protocols` is NULL, or the subprotocols to offer with commas between. Sets the headers that its
 * request needs, which last until that is answered. */
message_stream_t *websocket_new(const stream_setup_t *setup, const char *protocols, bool compresses,
                                http_header_t headers[WEBSOCKET_MAX_HEADERS], size_t *count);

extern const stream_protocol_t websocket_protocol;

void websocket_ping(message_stream_t *stream, view_t payload);
