/* A reply reads the same whether it comes at once or in pieces, and its head can be split. */
#include "worker/http/h1/parser.h"

enum { MAX_BODY = 1000 };

static void on_ended(G_GNUC_UNUSED http_exchange_t *exchange)
{
}

static h1_state_t read_in_pieces(http_exchange_t *exchange, view_t bytes, size_t piece)
{
    h1_parser_t parser = {0};
    for (size_t at = 0, count; at < bytes.length && parser.state < H1_ENDED; at += count) {
        span_t room = h1_parser_room(&parser, exchange);
        count = MIN(MIN(piece, room.length), bytes.length - at);
        const char *data = room.data ? memcpy(room.data, bytes.data + at, count) : bytes.data + at;
        h1_parser_feed(&parser, exchange, &(view_t){data, count});
    }
    return parser.state;
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    view_t bytes = {(const char *)data, size};
    loop_t *loop = loop_new();
    http_exchange_t whole = {
        .ended = on_ended, .loop = loop, .request.method = view_of("GET"), .max_body = MAX_BODY};
    http_exchange_t pieces = whole;
    h1_state_t state = read_in_pieces(&whole, bytes, size);
    g_assert_true(state == read_in_pieces(&pieces, bytes, 1 + size % 7));
    if (state == H1_ENDED) {
        g_assert_true(whole.status == pieces.status && whole.body_cut == pieces.body_cut);
        g_assert_true(view_equal(buffer_view(&whole.head), buffer_view(&pieces.head)));
        g_assert_true(view_equal(buffer_view(&whole.body), buffer_view(&pieces.body)));
        buffer_t decoded = {0};
        http_decode(whole.encoding, buffer_view(&whole.body), MAX_BODY, &decoded);
        g_assert_true(decoded.length <= MAX_BODY);
        buffer_release(&decoded);
    }
    for (http_header_t header; http_head_next(&bytes, &header);)
        g_assert_true(header.name.length > 0 && header.name.length + header.value.length < size);
    http_exchange_empty(&whole);
    http_exchange_empty(&pieces);
    loop_destroy(&loop);
    return 0;
}
