/* Every framing gives the same messages, and the same events, however the bytes are split. They
 * also serve as a gRPC message and as its trailers. */
#include "worker/streams/events.h"
#include "worker/streams/framing.h"
#include "worker/streams/grpc/wire.h"

enum { MAX_MESSAGE = 200 };

typedef struct {
    GString *log;
    event_reader_t events;
} reading_t;

static void note(GString *log, view_t text)
{
    g_string_append_printf(log, "%zu:", text.length);
    if (text.length > 0)
        g_string_append_len(log, text.data, (gssize)text.length);
}

static bool take(void *context, view_t message)
{
    reading_t *reading = context;
    g_assert_true(message.length <= MAX_MESSAGE + GRPC_PREFIX_BYTES);
    note(reading->log, message);
    stream_message_t event;
    if (event_reader_add_line(&reading->events, message, &event)) {
        note(reading->log, event.data);
        note(reading->log, event.event);
        note(reading->log, event.id);
    }
    return true;
}

static GString *read_in_pieces(const framing_t *framing, view_t bytes, size_t piece)
{
    framer_t framer = {.framing = *framing, .max_message = MAX_MESSAGE};
    reading_t reading = {.log = g_string_new(NULL)};
    for (size_t at = 0; at < bytes.length; at += piece)
        if (!framer_feed(&framer, (view_t){bytes.data + at, MIN(piece, bytes.length - at)}, take,
                         &reading))
            break;
    buffer_release(&framer.partial);
    event_reader_clear(&reading.events);
    return reading.log;
}

static void read_as_grpc(view_t bytes)
{
    http_reply_t reply = {.status = 200, .head = bytes, .trailers = bytes};
    grpc_head_goes_on(&reply);
    int code = grpc_judge(&reply).code;
    g_assert_true(code >= 0 && code < GRPC_CODES);

    buffer_t frame = {0}, scratch = {0};
    grpc_write_message(&frame, bytes, false);
    frame.data[0] = 1; /* compressed */
    view_t message = buffer_view(&frame);
    if (grpc_read_message(&message, MAX_MESSAGE, &scratch).code == GRPC_OK)
        g_assert_true(message.length <= MAX_MESSAGE);
    buffer_release(&frame);
    buffer_release(&scratch);
    grpc_read_message(&bytes, MAX_MESSAGE, &scratch);
    buffer_release(&scratch);
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    static const framing_t framings[] = {
        {.kind = FRAME_LINES},
        {.kind = FRAME_DELIMITED, .size = 3, .delimiter = "aab"},
        {.kind = FRAME_COUNTED, .size = 5},
        {.kind = FRAME_PREFIXED, .size = 1},
        {.kind = FRAME_PREFIXED, .size = 8, .little_endian = true},
        {.kind = FRAME_GRPC},
    };
    view_t bytes = {(const char *)data, size};
    for (size_t i = 0; i < G_N_ELEMENTS(framings); i++) {
        g_autoptr(GString) whole = read_in_pieces(&framings[i], bytes, size);
        g_autoptr(GString) pieces = read_in_pieces(&framings[i], bytes, 1 + size % 7);
        g_assert_true(g_string_equal(whole, pieces));
    }
    read_as_grpc(bytes);
    return 0;
}
