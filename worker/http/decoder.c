#include "worker/http/decoder.h"

#define ZLIB_CONST
#include <brotli/decode.h>
#include <libdeflate.h>
#include <zlib.h>
#include <zstd.h>

#include "worker/http/headers.h"

enum {
    USUAL_RATIO = 5,
    MIN_GROWTH = 4096,
    PIECE_BYTES = 16384,
    GZIP_FIRST_BYTE = 0x1f,
    GZIP_MAX_RATIO = 1032,
    ZLIB_OR_GZIP = MAX_WBITS + 32,
};

typedef enum { STEP_FAILED, STEP_GOES_ON, STEP_ENDED } decode_step_t;

/* Takes what it uses off `input`, and leaves in `room` what it does not fill. */
typedef decode_step_t decode_step_fn(void *state, view_t *input, span_t *room);

static void *must_have(void *state)
{
    if (!state)
        g_error("out of memory");
    return state;
}

static void *make_zstd(G_GNUC_UNUSED void *unused)
{
    return must_have(ZSTD_createDCtx());
}

static void *make_libdeflate(G_GNUC_UNUSED void *unused)
{
    return must_have(libdeflate_alloc_decompressor());
}

http_encoding_t http_encoding_named(view_t name)
{
    if (http_text_is(name, "gzip") || http_text_is(name, "x-gzip") || http_text_is(name, "deflate"))
        return HTTP_GZIP;
    if (http_text_is(name, "br"))
        return HTTP_BROTLI;
    return http_text_is(name, "zstd") ? HTTP_ZSTD : HTTP_IDENTITY;
}

static decode_step_t step_brotli(void *state, view_t *input, span_t *room)
{
    const uint8_t *next = (const uint8_t *)input->data;
    uint8_t *end = (uint8_t *)room->data;
    BrotliDecoderResult result =
        BrotliDecoderDecompressStream(state, &input->length, &next, &room->length, &end, NULL);
    input->data = (const char *)next;
    if (result == BROTLI_DECODER_RESULT_ERROR)
        return STEP_FAILED;
    return result == BROTLI_DECODER_RESULT_SUCCESS ? STEP_ENDED : STEP_GOES_ON;
}

static decode_step_t step_zstd(void *state, view_t *input, span_t *room)
{
    ZSTD_inBuffer in = {input->data, input->length, 0};
    ZSTD_outBuffer out = {room->data, room->length, 0};
    size_t result = ZSTD_decompressStream(state, &out, &in);
    *input = (view_t){input->data + in.pos, input->length - in.pos};
    room->length -= out.pos;
    if (ZSTD_isError(result))
        return STEP_FAILED;
    return result == 0 && input->length == 0 ? STEP_ENDED : STEP_GOES_ON;
}

/* gzip may come in several members. Anything else after the end is ignored, as browsers do. */
static decode_step_t step_zlib(void *state, view_t *input, span_t *room)
{
    z_stream *zlib = state;
    zlib->next_in = (const Bytef *)input->data;
    zlib->avail_in = (uInt)input->length;
    zlib->next_out = (Bytef *)room->data;
    zlib->avail_out = (uInt)room->length;
    int result = inflate(zlib, Z_NO_FLUSH);
    *input = (view_t){(const char *)zlib->next_in, zlib->avail_in};
    room->length = zlib->avail_out;
    if (result != Z_STREAM_END)
        return result == Z_OK || result == Z_BUF_ERROR ? STEP_GOES_ON : STEP_FAILED;
    if (input->length == 0 || input->data[0] != GZIP_FIRST_BYTE)
        return STEP_ENDED;
    inflateReset2(zlib, ZLIB_OR_GZIP);
    return STEP_GOES_ON;
}

static http_decoded_t run_steps(decode_step_fn *step, void *state, view_t input, size_t limit,
                                buffer_t *out)
{
    buffer_reserve(out, MIN(USUAL_RATIO * input.length, limit) + 1);
    for (;;) {
        span_t room = buffer_room(out);
        size_t offered = room.length = MIN(room.length, limit + 1 - out->length);
        decode_step_t result = step(state, &input, &room);
        out->length += offered - room.length;
        if (out->length > limit) {
            out->length = limit;
            return DECODED_START;
        }
        if (result != STEP_GOES_ON)
            return result == STEP_ENDED ? DECODED_WHOLE : DECODED_CORRUPT;
        if (room.length == 0)
            buffer_reserve(out, MIN(MAX(out->length, MIN_GROWTH), limit + 1 - out->length));
        else if (input.length == 0)
            return DECODED_CUT_SHORT;
    }
}

/* libdeflate is over twice as fast as zlib, but must know the size, with which a gzip member ends.
 */
static bool decode_one_gzip_member(view_t input, size_t limit, buffer_t *out)
{
    static GOnce decompressor = G_ONCE_INIT;
    uint32_t size;
    if (input.length < sizeof size)
        return false;
    memcpy(&size, input.data + input.length - sizeof size, sizeof size);
    size = GUINT32_FROM_LE(size);
    if (size == 0 || size > limit || size / GZIP_MAX_RATIO > input.length)
        return false;
    buffer_reserve(out, size);
    size_t used = 0;
    if (libdeflate_gzip_decompress_ex(g_once(&decompressor, make_libdeflate, NULL), input.data,
                                      input.length, out->data, size, &used,
                                      NULL) != LIBDEFLATE_SUCCESS ||
        used != input.length)
        return false;
    out->length = size;
    return true;
}

/* Servers send "deflate" both with zlib's wrapping and without. */
static void start_zlib(z_stream *zlib, uint8_t first)
{
    bool wrapped = first == GZIP_FIRST_BYTE || (first & 0x8f) == Z_DEFLATED;
    *zlib = (z_stream){0};
    must_have(inflateInit2(zlib, wrapped ? ZLIB_OR_GZIP : -MAX_WBITS) == Z_OK ? zlib : NULL);
}

static http_decoded_t decode_gzip(view_t input, size_t limit, buffer_t *out)
{
    uint8_t first = (uint8_t)input.data[0];
    if (first == GZIP_FIRST_BYTE && decode_one_gzip_member(input, limit, out))
        return DECODED_WHOLE;
    z_stream zlib;
    start_zlib(&zlib, first);
    http_decoded_t result = run_steps(step_zlib, &zlib, input, limit, out);
    inflateEnd(&zlib);
    return result;
}

static http_decoded_t decode_brotli(view_t input, size_t limit, buffer_t *out)
{
    BrotliDecoderState *state = must_have(BrotliDecoderCreateInstance(NULL, NULL, NULL));
    http_decoded_t result = run_steps(step_brotli, state, input, limit, out);
    BrotliDecoderDestroyInstance(state);
    return result;
}

static http_decoded_t decode_zstd(view_t input, size_t limit, buffer_t *out)
{
    static GOnce context = G_ONCE_INIT;
    ZSTD_DCtx *state = g_once(&context, make_zstd, NULL);
    ZSTD_DCtx_reset(state, ZSTD_reset_session_only);
    return run_steps(step_zstd, state, input, limit, out);
}

http_decoded_t http_decode(http_encoding_t encoding, view_t input, size_t limit, buffer_t *out)
{
    if (encoding == HTTP_IDENTITY || input.length == 0) {
        buffer_append(out, (view_t){input.data, MIN(input.length, limit)});
        return input.length > limit ? DECODED_START : DECODED_WHOLE;
    }
    if (encoding == HTTP_GZIP)
        return decode_gzip(input, limit, out);
    return (encoding == HTTP_BROTLI ? decode_brotli : decode_zstd)(input, limit, out);
}

const char *http_decoded_failure(http_decoded_t result)
{
    if (result == DECODED_CORRUPT)
        return "the compressed body is corrupt";
    return result == DECODED_CUT_SHORT ? "the compressed body is cut short" : NULL;
}

struct http_decoder {
    http_encoding_t encoding;
    void *state; /* NULL until the first byte */
    z_stream zlib;
    bool has_ended;
};

http_decoder_t *http_decoder_new(http_encoding_t encoding)
{
    return g_memdup2(&(http_decoder_t){.encoding = encoding}, sizeof(http_decoder_t));
}

static void stop_decoder(http_decoder_t *self)
{
    if (self->state && self->encoding == HTTP_GZIP)
        inflateEnd(&self->zlib);
    else if (self->state && self->encoding == HTTP_BROTLI)
        BrotliDecoderDestroyInstance(self->state);
    else if (self->state)
        ZSTD_freeDCtx(self->state);
    self->state = NULL;
}

void http_decoder_destroy(http_decoder_t **self)
{
    if (*self)
        stop_decoder(*self);
    g_clear_pointer(self, g_free);
}

static void start_decoder(http_decoder_t *self, uint8_t first)
{
    stop_decoder(self);
    self->has_ended = false;
    if (self->encoding == HTTP_GZIP)
        start_zlib(self->state = &self->zlib, first);
    else if (self->encoding == HTTP_BROTLI)
        self->state = must_have(BrotliDecoderCreateInstance(NULL, NULL, NULL));
    else
        self->state = make_zstd(NULL);
}

http_decoded_t http_decoder_feed(http_decoder_t *self, view_t input, http_decoder_take_fn *take,
                                 void *context)
{
    static decode_step_fn *const steps[] = {
        [HTTP_GZIP] = step_zlib, [HTTP_BROTLI] = step_brotli, [HTTP_ZSTD] = step_zstd};
    bool goes_on = self->encoding == HTTP_ZSTD || (self->encoding == HTTP_GZIP && input.length &&
                                                   input.data[0] == GZIP_FIRST_BYTE);
    if (input.length > 0 && (!self->state || (self->has_ended && goes_on)))
        start_decoder(self, (uint8_t)input.data[0]);
    for (bool was_full = false; !self->has_ended && (input.length > 0 || was_full);) {
        char piece[PIECE_BYTES];
        span_t room = {piece, sizeof piece};
        decode_step_t step = steps[self->encoding](self->state, &input, &room);
        if (step == STEP_FAILED)
            return DECODED_CORRUPT;
        self->has_ended = step == STEP_ENDED;
        was_full = room.length == 0;
        if (room.length < sizeof piece &&
            !take(context, (view_t){piece, sizeof piece - room.length}))
            return DECODED_START;
    }
    return self->has_ended || !self->state ? DECODED_WHOLE : DECODED_CUT_SHORT;
}
