#include "worker/http/decoder.h"

#define ZLIB_CONST
#include <brotli/decode.h>
#include <zlib.h>

#include "worker/http/headers.h"

enum { PIECE_BYTES = 16384, GZIP_FIRST_BYTE = 0x1f, ZLIB_OR_GZIP = MAX_WBITS + 32 };

typedef enum { STEP_FAILED, STEP_HAS_MORE, STEP_WANTS_INPUT, STEP_ENDED } decode_step_t;

struct http_decoder {
    BrotliDecoderState *brotli; /* NULL for gzip and deflate */
    z_stream zlib;
    bool started, ended;
};

http_decoder_t *http_decoder_new(view_t encoding)
{
    bool brotli = http_text_is(encoding, "br");
    if (!brotli && !http_text_is(encoding, "gzip") && !http_text_is(encoding, "x-gzip") &&
        !http_text_is(encoding, "deflate"))
        return NULL;
    http_decoder_t *self = g_new0(http_decoder_t, 1);
    if (brotli)
        self->brotli = BrotliDecoderCreateInstance(NULL, NULL, NULL);
    if (brotli ? !self->brotli : inflateInit2(&self->zlib, ZLIB_OR_GZIP) != Z_OK)
        g_error("out of memory");
    return self;
}

void http_decoder_destroy(http_decoder_t **self)
{
    if (!*self)
        return;
    if ((*self)->brotli)
        BrotliDecoderDestroyInstance((*self)->brotli);
    else
        inflateEnd(&(*self)->zlib);
    g_clear_pointer(self, g_free);
}

static decode_step_t step_brotli(http_decoder_t *self, view_t *input, uint8_t *piece, size_t *room)
{
    const uint8_t *next = (const uint8_t *)input->data;
    BrotliDecoderResult result =
        BrotliDecoderDecompressStream(self->brotli, &input->length, &next, room, &piece, NULL);
    input->data = (const char *)next;
    if (result == BROTLI_DECODER_RESULT_ERROR)
        return STEP_FAILED;
    if (result == BROTLI_DECODER_RESULT_SUCCESS)
        return STEP_ENDED;
    return BrotliDecoderHasMoreOutput(self->brotli) ? STEP_HAS_MORE : STEP_WANTS_INPUT;
}

static decode_step_t step_zlib(http_decoder_t *self, view_t *input, uint8_t *piece, size_t *room)
{
    z_stream *zlib = &self->zlib;
    zlib->next_in = (const Bytef *)input->data;
    zlib->avail_in = (uInt)input->length;
    zlib->next_out = piece;
    zlib->avail_out = (uInt)*room;
    int result = inflate(zlib, Z_NO_FLUSH);
    *input = (view_t){(const char *)zlib->next_in, zlib->avail_in};
    *room = zlib->avail_out;
    if (result == Z_STREAM_END)
        return STEP_ENDED;
    if (result != Z_OK && result != Z_BUF_ERROR)
        return STEP_FAILED;
    return *room == 0 ? STEP_HAS_MORE : STEP_WANTS_INPUT;
}

/* Servers send "deflate" both with zlib's wrapping and without, and gzip may come in several
 * members. Anything else after the end is ignored, as browsers do. */
static bool begin_stream(http_decoder_t *self, uint8_t first)
{
    if (self->ended && (self->brotli || first != GZIP_FIRST_BYTE))
        return false;
    if (!self->brotli) {
        bool wrapped = first == GZIP_FIRST_BYTE || (first & 0x8f) == Z_DEFLATED;
        inflateReset2(&self->zlib, wrapped ? ZLIB_OR_GZIP : -MAX_WBITS);
    }
    self->started = true;
    self->ended = false;
    return true;
}

bool http_decoder_feed(http_decoder_t *self, view_t input, GString *out, size_t limit)
{
    decode_step_t step = STEP_WANTS_INPUT;
    while ((input.length || step == STEP_HAS_MORE) && out->len <= limit) {
        if ((!self->started || self->ended) && !begin_stream(self, (uint8_t)input.data[0]))
            break;
        uint8_t piece[PIECE_BYTES];
        size_t room = sizeof piece;
        step = (self->brotli ? step_brotli : step_zlib)(self, &input, piece, &room);
        if (step == STEP_FAILED)
            return false;
        g_string_append_len(out, (const char *)piece, (gssize)(sizeof piece - room));
        self->ended = step == STEP_ENDED;
    }
    return true;
}

bool http_decoder_is_whole(const http_decoder_t *self)
{
    return self->ended || !self->started;
}
