/* WebSocket frames read the same however they are split, and expand within the limit. */
#include <glib.h>

#include "worker/streams/websocket/deflate.h"

enum { MAX_MESSAGE = 1000 };

typedef struct {
    GString *log;
    ws_deflate_t *deflate;
    bool has_stopped;
} reading_t;

static bool take(void *context, const ws_message_t *message)
{
    reading_t *reading = context;
    buffer_t expanded = {0};
    view_t payload = message->payload;
    ws_fault_t fault = {0};
    if (message->is_compressed) {
        fault = ws_deflate_expand(reading->deflate, payload, MAX_MESSAGE, &expanded);
        payload = fault.code ? view_of("") : buffer_view(&expanded);
    }
    g_assert_true(payload.length <= MAX_MESSAGE);
    g_string_append_printf(reading->log, "%d %d %zu:", message->opcode, ws_is_utf8(payload),
                           payload.length);
    if (payload.length > 0)
        g_string_append_len(reading->log, payload.data, (gssize)payload.length);
    buffer_release(&expanded);
    reading->has_stopped = fault.code != 0;
    return !reading->has_stopped;
}

static GString *read_in_pieces(view_t bytes, size_t piece)
{
    ws_reader_t reader = {.max_message = MAX_MESSAGE, .allows_compression = true};
    reading_t reading = {g_string_new(NULL), ws_deflate_new(view_of("permessage-deflate")), false};
    ws_fault_t fault = {0};
    for (size_t at = 0; at < bytes.length && !fault.code && !reading.has_stopped; at += piece)
        fault = ws_reader_feed(&reader, (view_t){bytes.data + at, MIN(piece, bytes.length - at)},
                               take, &reading);
    ws_reader_clear(&reader);
    ws_deflate_destroy(&reading.deflate);
    return reading.log;
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    view_t bytes = {(const char *)data, size};
    g_autoptr(GString) whole = read_in_pieces(bytes, size);
    g_autoptr(GString) pieces = read_in_pieces(bytes, 1 + size % 7);
    g_assert_true(g_string_equal(whole, pieces));
    ws_deflate_t *answered = ws_deflate_new(bytes);
    ws_deflate_destroy(&answered);
    return 0;
}
