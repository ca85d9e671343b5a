/* A reply reads the same whether it comes at once or in pieces, and its head can be split. */
#include "worker/http/h1/parser.h"

enum { MAX_BODY = 1000 };

static http_read_t read_in_pieces(http_exchange_t *exchange, view_t bytes, size_t piece)
{
    h1_parser_t reader;
    http_exchange_empty(exchange);
    h1_parser_start(&reader, exchange);
    http_read_t result = READ_MORE;
    for (size_t at = 0; at < bytes.length && result == READ_MORE; at += piece)
        result = h1_parser_feed(&reader, (view_t){bytes.data + at, MIN(piece, bytes.length - at)});
    return result;
}

static void clear(http_exchange_t *exchange)
{
    http_exchange_stop(exchange);
    http_exchange_empty(exchange);
    http_buffer_free(&exchange->head);
    http_buffer_free(&exchange->body);
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    view_t bytes = {(const char *)data, size};
    loop_t *loop = loop_new();
    http_exchange_t whole = {.loop = loop, .request.method = view_of("GET"), .max_body = MAX_BODY};
    http_exchange_t pieces = whole;
    if (read_in_pieces(&whole, bytes, size) == READ_ENDED &&
        read_in_pieces(&pieces, bytes, 1 + size % 7) == READ_ENDED) {
        g_assert_true(whole.status == pieces.status && whole.body.view.length <= MAX_BODY);
        g_assert_true(view_equal(whole.head.view, pieces.head.view));
        g_assert_true(whole.decoder || view_equal(whole.body.view, pieces.body.view));
    }
    for (http_header_t header; http_head_next(&bytes, &header);)
        g_assert_true(header.name.length > 0 && header.name.length + header.value.length < size);
    clear(&whole);
    clear(&pieces);
    loop_destroy(&loop);
    return 0;
}
