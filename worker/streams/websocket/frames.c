#include "worker/streams/websocket/frames.h"

#include <openssl/sha.h>

#define ACCEPT_SUFFIX "258EAFA5-E914-47DA-95CA-C5AB0DC85B11"

enum { FINAL = 0x80, COMPRESSED = 0x40, RESERVED = 0x30, OPCODE = 0x0f, IS_CONTROL = 0x08 };
enum { MASKED = 0x80, LENGTH = 0x7f, LENGTH_IN_2_BYTES = 126, LENGTH_IN_8_BYTES = 127 };

static ws_fault_t malformed(const char *message)
{
    return (ws_fault_t){WS_PROTOCOL_ERROR, message};
}

static size_t header_size(const ws_reader_t *self)
{
    if (self->header_length < 2 || (self->header[1] & LENGTH) < LENGTH_IN_2_BYTES)
        return 2;
    return (self->header[1] & LENGTH) == LENGTH_IN_2_BYTES ? 4 : 10;
}

static ws_fault_t check_header(const ws_reader_t *self)
{
    uint8_t first = self->header[0], opcode = first & OPCODE;
    bool starts_message = opcode == WS_TEXT || opcode == WS_BINARY;
    if (self->header[1] & MASKED)
        return malformed("the server masked a WebSocket frame");
    if (first & RESERVED || (first & COMPRESSED && !(self->allows_compression && starts_message)))
        return malformed("a WebSocket frame has reserved bits set");
    if ((opcode & ~IS_CONTROL) > WS_BINARY)
        return malformed("a WebSocket frame has an unknown opcode");
    if (opcode & IS_CONTROL)
        return first & FINAL && self->left <= WS_MAX_CONTROL_BYTES
                   ? (ws_fault_t){0}
                   : malformed("a WebSocket control frame is fragmented or too long");
    if (starts_message == (self->first_byte != 0))
        return malformed("WebSocket fragments are out of order");
    if (self->left > self->max_message - self->message.length)
        return (ws_fault_t){WS_TOO_LONG, NULL};
    return (ws_fault_t){0};
}

static ws_fault_t read_header(ws_reader_t *self, view_t *bytes)
{
    for (; bytes->length > 0 && self->header_length < header_size(self); bytes->length--)
        self->header[self->header_length++] = (uint8_t)*bytes->data++;
    size_t size = header_size(self);
    if (self->header_length < size)
        return (ws_fault_t){0};
    self->left = size == 2 ? self->header[1] & LENGTH : 0;
    for (size_t i = 2; i < size; i++)
        self->left = self->left << 8 | self->header[i];
    ws_fault_t fault = check_header(self);
    if (!(self->header[0] & IS_CONTROL) && self->first_byte == 0)
        self->first_byte = self->header[0];
    self->in_payload = true;
    return fault;
}

/* A message that lies whole in `bytes` is not copied. Returns what `take` does. */
static bool read_payload(ws_reader_t *self, view_t *bytes, ws_take_fn *take, void *context)
{
    uint8_t first = self->header[0];
    buffer_t *parts = first & IS_CONTROL ? &self->control : &self->message;
    view_t payload = {bytes->data, MIN(bytes->length, self->left)};
    *bytes = (view_t){bytes->data + payload.length, bytes->length - payload.length};
    self->left -= payload.length;
    self->in_payload = self->left > 0;
    self->header_length = self->in_payload ? self->header_length : 0;
    bool is_whole = !self->in_payload && first & FINAL;
    if (!is_whole || parts->length > 0) {
        buffer_append(parts, payload);
        payload = buffer_view(parts);
    }
    if (!is_whole)
        return true;
    if (!(first & IS_CONTROL)) {
        first = self->first_byte;
        self->first_byte = 0;
    }
    bool goes_on = take(context, &(ws_message_t){first & OPCODE, first & COMPRESSED, payload});
    buffer_release(parts);
    return goes_on;
}

ws_fault_t ws_reader_feed(ws_reader_t *self, view_t bytes, ws_take_fn *take, void *context)
{
    while (bytes.length > 0) {
        ws_fault_t fault = self->in_payload ? (ws_fault_t){0} : read_header(self, &bytes);
        if (fault.code)
            return fault;
        if (self->in_payload && !read_payload(self, &bytes, take, context))
            break;
    }
    return (ws_fault_t){0};
}

void ws_reader_clear(ws_reader_t *self)
{
    buffer_release(&self->message);
    buffer_release(&self->control);
}

static void append_masked(buffer_t *out, view_t payload, uint32_t mask)
{
    uint64_t wide = (uint64_t)mask << 32 | mask;
    char *to = out->data + out->length;
    size_t at = 0;
    for (uint64_t word; at + sizeof word <= payload.length; at += sizeof word) {
        memcpy(&word, payload.data + at, sizeof word);
        word ^= wide;
        memcpy(to + at, &word, sizeof word);
    }
    for (; at < payload.length; at++)
        to[at] = (char)(payload.data[at] ^ ((const char *)&mask)[at % sizeof mask]);
    out->length += payload.length;
}

void ws_write_frame(buffer_t *out, const ws_message_t *message, uint32_t mask)
{
    uint64_t length = message->payload.length;
    size_t length_bytes = length < LENGTH_IN_2_BYTES ? 0 : length <= UINT16_MAX ? 2 : 8;
    uint8_t header[WS_MAX_HEADER_BYTES] = {FINAL | (message->is_compressed ? COMPRESSED : 0) |
                                               message->opcode,
                                           MASKED | (length_bytes == 0   ? length
                                                     : length_bytes == 2 ? LENGTH_IN_2_BYTES
                                                                         : LENGTH_IN_8_BYTES)};
    for (size_t i = 0; i < length_bytes; i++)
        header[2 + i] = (uint8_t)(length >> 8 * (length_bytes - 1 - i));
    buffer_grow(out, sizeof header + sizeof mask + length);
    buffer_append(out, (view_t){(const char *)header, 2 + length_bytes});
    buffer_append(out, (view_t){(const char *)&mask, sizeof mask});
    append_masked(out, message->payload, mask);
}

bool ws_is_utf8(view_t text)
{
    const char *at = text.data, *end = text.data + text.length;
    for (uint64_t word; end - at >= (ptrdiff_t)sizeof word; at += sizeof word) {
        memcpy(&word, at, sizeof word);
        if (word & UINT64_C(0x8080808080808080))
            break;
    }
    while (!g_utf8_validate_len(at, (gsize)(end - at), &at))
        if (*at++ != '\0')
            return false;
    return true;
}

bool ws_is_close_code(int code)
{
    return (code >= 1000 && code <= 1003) || (code >= 1007 && code <= 1014) ||
           (code >= 3000 && code <= 4999);
}

char *ws_accept_value(const char *key)
{
    unsigned char digest[SHA_DIGEST_LENGTH];
    g_autofree char *text = g_strconcat(key, ACCEPT_SUFFIX, NULL);
    return g_base64_encode(SHA1((unsigned char *)text, strlen(text), digest), sizeof digest);
}
