#include "worker/streams/websocket/deflate.h"

#define ZLIB_CONST
#include <zlib.h>

#include "worker/http/headers.h"

/* Each message is sent without these last bytes of a flush. */
#define FLUSH_TAIL "\x00\x00\xff\xff"

enum { MIN_WINDOW_BITS = 8, MEMORY_LEVEL = 8, MIN_ROOM = 1024 };

/* Each direction's state, a few hundred KB, is made when it is first needed. */
struct ws_deflate {
    z_stream compressor, expander;
    int window_bits;
    bool forgets_context;
};

static bool read_window_bits(view_t value, int *bits)
{
    if (value.length >= 2 && value.data[0] == '"' && value.data[value.length - 1] == '"')
        value = (view_t){value.data + 1, value.length - 2};
    g_autofree char *text = g_strndup(value.data, value.length);
    gint64 number = 0;
    bool valid = g_ascii_string_to_signed(text, 10, MIN_WINDOW_BITS, MAX_WBITS, &number, NULL);
    *bits = (int)number;
    return valid;
}

static bool read_parameter(ws_deflate_t *self, view_t value)
{
    view_t name = http_text_trim(http_text_cut(&value, '='));
    value = http_text_trim(value);
    if (http_text_is(name, "client_max_window_bits"))
        return read_window_bits(value, &self->window_bits);
    if (http_text_is(name, "server_max_window_bits"))
        return read_window_bits(value, &(int){0});
    self->forgets_context |= http_text_is(name, "client_no_context_takeover");
    return http_text_is(name, "client_no_context_takeover") ||
           http_text_is(name, "server_no_context_takeover");
}

ws_deflate_t *ws_deflate_new(view_t answer)
{
    ws_deflate_t agreed = {.window_bits = MAX_WBITS};
    bool valid = http_text_is(http_text_trim(http_text_cut(&answer, ';')), "permessage-deflate");
    while (valid && answer.length > 0)
        valid = read_parameter(&agreed, http_text_cut(&answer, ';'));
    return valid ? g_memdup2(&agreed, sizeof agreed) : NULL;
}

void ws_deflate_destroy(ws_deflate_t **self)
{
    if (*self && (*self)->compressor.state)
        deflateEnd(&(*self)->compressor);
    if (*self && (*self)->expander.state)
        inflateEnd(&(*self)->expander);
    g_clear_pointer(self, g_free);
}

/* Runs zlib until it has no more to give, or has given more than `limit`. */
static int run(z_stream *zlib, int (*step)(z_stream *, int), view_t input, size_t limit,
               buffer_t *out)
{
    zlib->next_in = (const Bytef *)input.data;
    zlib->avail_in = (uInt)input.length;
    int result;
    do {
        buffer_grow(out, MIN_ROOM);
        zlib->next_out = (Bytef *)out->data + out->length;
        zlib->avail_out = (uInt)MIN(out->capacity - out->length, INT_MAX);
        result = step(zlib, Z_SYNC_FLUSH);
        out->length = (size_t)((char *)zlib->next_out - out->data);
    } while (result == Z_OK && zlib->avail_out == 0 && out->length <= limit);
    return result;
}

/* zlib has no window of 8 bits, and gives nothing for a second empty flush. */
bool ws_deflate_compress(ws_deflate_t *self, view_t message, buffer_t *out)
{
    if (self->window_bits == MIN_WINDOW_BITS || message.length == 0)
        return false;
    if (!self->compressor.state &&
        deflateInit2(&self->compressor, Z_DEFAULT_COMPRESSION, Z_DEFLATED, -self->window_bits,
                     MEMORY_LEVEL, Z_DEFAULT_STRATEGY) != Z_OK)
        g_error("out of memory");
    run(&self->compressor, deflate, message, SIZE_MAX, out);
    out->length -= sizeof FLUSH_TAIL - 1;
    if (self->forgets_context)
        deflateReset(&self->compressor);
    return true;
}

ws_fault_t ws_deflate_expand(ws_deflate_t *self, view_t payload, size_t limit, buffer_t *out)
{
    if (!self->expander.state && inflateInit2(&self->expander, -MAX_WBITS) != Z_OK)
        g_error("out of memory");
    int result = run(&self->expander, inflate, payload, limit, out);
    if ((result == Z_OK || result == Z_BUF_ERROR) && out->length <= limit)
        result = run(&self->expander, inflate, HTTP_LITERAL(FLUSH_TAIL), limit, out);
    if (result == Z_STREAM_END) /* a final block; the next message may still refer to it */
        result = inflateResetKeep(&self->expander);
    if (out->length > limit)
        return (ws_fault_t){WS_TOO_LONG, NULL};
    if (result != Z_OK && result != Z_BUF_ERROR)
        return (ws_fault_t){WS_BAD_TEXT, "a compressed WebSocket message is corrupt"};
    return (ws_fault_t){0};
}
