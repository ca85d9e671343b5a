/* WebSocket's frames, by RFC 6455. */
#pragma once

#include <stdint.h>

#include "worker/net/buffer.h"

typedef enum {
    WS_CONTINUATION = 0,
    WS_TEXT = 1,
    WS_BINARY = 2,
    WS_CLOSE = 8,
    WS_PING = 9,
    WS_PONG = 10,
} ws_opcode_t;

enum {
    WS_NORMAL = 1000,
    WS_GOING_AWAY = 1001,
    WS_PROTOCOL_ERROR = 1002,
    WS_NO_CODE = 1005,
    WS_NO_CLOSE_FRAME = 1006,
    WS_BAD_TEXT = 1007,
    WS_TOO_LONG = 1009,
};

enum { WS_MAX_CONTROL_BYTES = 125, WS_MAX_HEADER_BYTES = 10 };

/* A control frame, or a message with its fragments joined. */
typedef struct {
    ws_opcode_t opcode;
    bool is_compressed;
    view_t payload;
} ws_message_t;

/* Why the connection must be closed; its code is 0 if it need not. */
typedef struct {
    int code;
    const char *message;
} ws_fault_t;

/* Zeroed but for the first two members. */
typedef struct {
    size_t max_message;
    bool allows_compression;
    uint8_t header[WS_MAX_HEADER_BYTES];
    uint8_t header_length;
    bool in_payload;
    uint8_t first_byte; /* of the message under way; 0 between messages */
    uint64_t left;
    buffer_t message, control;
} ws_reader_t;

/* Returns whether to go on. */
typedef bool ws_take_fn(void *context, const ws_message_t *message);

ws_fault_t ws_reader_feed(ws_reader_t *self, view_t bytes, ws_take_fn *take, void *context);
void ws_reader_clear(ws_reader_t *self);

/* Appends it as one masked frame. */
void ws_write_frame(buffer_t *out, const ws_message_t *message, uint32_t mask);

/* Unlike GLib's own test, this allows NUL. */
bool ws_is_utf8(view_t text);

/* Whether a close frame may carry that code. */
bool ws_is_close_code(int code);

/* The Sec-WebSocket-Accept that answers a key. The caller frees it. */
char *ws_accept_value(const char *key);
