/* WebSocket's permessage-deflate, by RFC 7692. */
#pragma once

#include "worker/streams/websocket/frames.h"

#define WS_DEFLATE_OFFER "permessage-deflate; client_max_window_bits"

typedef struct ws_deflate ws_deflate_t;

/* From the server's Sec-WebSocket-Extensions. NULL unless that is an answer to the offer. */
ws_deflate_t *ws_deflate_new(view_t answer);
void ws_deflate_destroy(ws_deflate_t **self);

/* Fills the empty `out`. False if the message is to go as it is. */
bool ws_deflate_compress(ws_deflate_t *self, view_t message, buffer_t *out);
ws_fault_t ws_deflate_expand(ws_deflate_t *self, view_t payload, size_t limit, buffer_t *out);
