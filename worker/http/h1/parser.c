#include "worker/http/h1/parser.h"

enum { CONTINUE = 100, SWITCHING_PROTOCOLS = 101, OK = 200 };

/* What is read with the head has to be copied, which up to here costs less than another read. */
enum { MIN_ROOM = 16 << 10 };

#define MAX_CHUNK (UINT64_C(1) << 56)

static view_t take(view_t *bytes, size_t count)
{
    view_t taken = {bytes->data, count};
    *bytes = (view_t){bytes->data + count, bytes->length - count};
    return taken;
}

static h1_state_t refuse(http_exchange_t *exchange)
{
    http_exchange_fail(exchange, FAILURE_PROTOCOL, HTTP_BAD_REPLY);
    return H1_FAILED;
}

/* Whether the head is, so far, of the form "HTTP/1.1 200" and then not a digit. */
static bool has_status_line(view_t head)
{
    static const char form[] = "HTTP/0.0 000";
    static const char usual[] = "HTTP/1.1 200 ";
    if (head.length >= strlen(usual) && memcmp(head.data, usual, strlen(usual)) == 0)
        return true;
    for (size_t i = 0; i < MIN(head.length, sizeof form - 1); i++)
        if (form[i] == '0' ? !g_ascii_isdigit(head.data[i]) : head.data[i] != form[i])
            return false;
    return head.length < sizeof form || g_ascii_isspace(head.data[sizeof form - 1]);
}

static h1_state_t finish_head(h1_parser_t *self, http_exchange_t *exchange)
{
    const char *line = exchange->head.data;
    int status = (line[9] - '0') * 100 + (line[10] - '0') * 10 + (line[11] - '0');
    if (status < CONTINUE)
        return refuse(exchange);
    if (status < OK && status != SWITCHING_PROTOCOLS) {
        exchange->head.length = 0;
        return H1_HEAD;
    }
    bool is_old = line[5] == '0' || (line[5] == '1' && line[7] == '0');
    http_head_facts_t facts = http_exchange_accept_head(exchange, status);
    self->reusable = !facts.closes && (facts.keeps_alive || !is_old) && status >= OK;
    if (!http_exchange_has_body(exchange))
        return H1_ENDED;
    if (facts.chunked)
        return H1_CHUNK_START;
    if (facts.bad_length)
        return refuse(exchange);
    if (facts.length < 0)
        return H1_BODY_UNTIL_CLOSE;
    self->left = (uint64_t)facts.length;
    return self->left > 0 ? H1_SIZED_BODY : H1_ENDED;
}

static h1_state_t read_head(h1_parser_t *self, http_exchange_t *exchange, view_t *bytes)
{
    if (exchange->head.length == 0 && (bytes->data[0] == '\r' || bytes->data[0] == '\n')) {
        take(bytes, 1);
        return H1_HEAD;
    }
    size_t end = http_head_end(buffer_view(&exchange->head), *bytes);
    if (!http_exchange_add_head(exchange, take(bytes, end ? end : bytes->length)))
        return H1_FAILED;
    if (!has_status_line(buffer_view(&exchange->head)))
        return refuse(exchange);
    return end ? finish_head(self, exchange) : H1_HEAD;
}

static h1_state_t read_counted(h1_parser_t *self, http_exchange_t *exchange, view_t *bytes,
                               h1_state_t next)
{
    view_t piece = take(bytes, MIN(bytes->length, self->left));
    self->left -= piece.length;
    http_exchange_add_body(exchange, piece);
    return self->left > 0 ? self->state : next;
}

static h1_state_t read_chunk_size(h1_parser_t *self, http_exchange_t *exchange, view_t *bytes)
{
    char next = bytes->data[0];
    if (g_ascii_isxdigit(next) && self->left < MAX_CHUNK) {
        self->left = 16 * self->left + (uint64_t)g_ascii_xdigit_value(take(bytes, 1).data[0]);
        return H1_CHUNK_SIZE;
    }
    bool ends_size = self->state == H1_CHUNK_SIZE && (next == ';' || g_ascii_isspace(next));
    return ends_size ? H1_CHUNK_LINE : refuse(exchange);
}

/* Whether the line ended within `bytes`. */
static bool skip_line(view_t *bytes)
{
    const char *end = memchr(bytes->data, '\n', bytes->length);
    take(bytes, end ? (size_t)(end + 1 - bytes->data) : bytes->length);
    return end != NULL;
}

/* Reads a byte where a line is likely to end. */
static h1_state_t read_line_end(const h1_parser_t *self, view_t *bytes, h1_state_t if_ended,
                                h1_state_t if_not)
{
    char next = take(bytes, 1).data[0];
    if (next == '\r')
        return self->state;
    return next == '\n' ? if_ended : if_not;
}

static h1_state_t step(h1_parser_t *self, http_exchange_t *exchange, view_t *bytes)
{
    switch (self->state) {
    case H1_HEAD:
        return read_head(self, exchange, bytes);
    case H1_SIZED_BODY:
        return read_counted(self, exchange, bytes, H1_ENDED);
    case H1_BODY_UNTIL_CLOSE:
        http_exchange_add_body(exchange, take(bytes, bytes->length));
        return H1_BODY_UNTIL_CLOSE;
    case H1_CHUNK_START:
    case H1_CHUNK_SIZE:
        return read_chunk_size(self, exchange, bytes);
    case H1_CHUNK_LINE:
        if (!skip_line(bytes))
            return H1_CHUNK_LINE;
        return self->left > 0 ? H1_CHUNK_DATA : H1_TRAILER_START;
    case H1_CHUNK_DATA:
        return read_counted(self, exchange, bytes, H1_CHUNK_END);
    case H1_CHUNK_END: {
        h1_state_t next = read_line_end(self, bytes, H1_CHUNK_START, H1_FAILED);
        return next == H1_FAILED ? refuse(exchange) : next;
    }
    case H1_TRAILER_START:
        return read_line_end(self, bytes, H1_ENDED, H1_TRAILER);
    case H1_TRAILER:
        return skip_line(bytes) ? H1_TRAILER_START : H1_TRAILER;
    default:
        return self->state;
    }
}

span_t h1_parser_room(const h1_parser_t *self, http_exchange_t *exchange)
{
    if (self->state == H1_HEAD)
        return (span_t){NULL, SIZE_MAX};
    return http_exchange_body_room(exchange, self->state == H1_SIZED_BODY ? 1 : MIN_ROOM);
}

void h1_parser_feed(h1_parser_t *self, http_exchange_t *exchange, view_t *bytes)
{
    while (bytes->length > 0 && self->state < H1_ENDED)
        self->state = step(self, exchange, bytes);
    if (bytes->length > 0) /* they would be taken for the next reply */
        self->reusable = false;
}
