#include "worker/http/h1/parser.h"

enum { SKIP_BODY = 1 };

static bool is_interim(int status)
{
    return status / 100 == 1 && status != HTTP_STATUS_SWITCHING_PROTOCOLS;
}

static int on_headers_complete(llhttp_t *parser)
{
    h1_parser_t *self = LOOP_OWNER(parser, h1_parser_t, parser);
    int status = parser->status_code;
    self->has_head = true;
    if (status < HTTP_STATUS_CONTINUE)
        return -1;
    bool bodiless = status < HTTP_STATUS_OK || status == HTTP_STATUS_NO_CONTENT ||
                    status == HTTP_STATUS_NOT_MODIFIED ||
                    view_equal(self->exchange->request.method, HTTP_LITERAL("HEAD"));
    return bodiless ? SKIP_BODY : 0;
}

static int on_body(llhttp_t *parser, const char *data, size_t length)
{
    h1_parser_t *self = LOOP_OWNER(parser, h1_parser_t, parser);
    return http_exchange_add_body(self->exchange, (view_t){data, length}) ? 0 : -1;
}

static int on_message_complete(llhttp_t *parser)
{
    h1_parser_t *self = LOOP_OWNER(parser, h1_parser_t, parser);
    self->ended = true;
    self->reusable =
        llhttp_should_keep_alive(parser) && parser->status_code != HTTP_STATUS_SWITCHING_PROTOCOLS;
    return HPE_PAUSED;
}

void h1_parser_start(h1_parser_t *self, http_exchange_t *exchange)
{
    static const llhttp_settings_t settings = {
        .on_headers_complete = on_headers_complete,
        .on_body = on_body,
        .on_message_complete = on_message_complete,
    };
    llhttp_init(&self->parser, HTTP_RESPONSE, &settings);
    llhttp_set_lenient_headers(&self->parser, 1); /* as forgiving as a browser */
#if LLHTTP_VERSION_MAJOR > 9 || (LLHTTP_VERSION_MAJOR == 9 && LLHTTP_VERSION_MINOR >= 1)
    llhttp_set_lenient_optional_cr_before_lf(&self->parser, 1);
#endif
    self->exchange = exchange;
    self->has_head = self->ended = false;
}

static bool refuse(const h1_parser_t *self)
{
    http_exchange_fail(self->exchange, FAILURE_PROTOCOL, HTTP_BAD_REPLY);
    return false;
}

/* Takes what the parser used off `bytes`, which is at most `length` of them. */
static bool parse(h1_parser_t *self, view_t *bytes, size_t length)
{
    llhttp_errno_t result = llhttp_execute(&self->parser, bytes->data, length);
    if (result == HPE_PAUSED)
        length = (size_t)(llhttp_get_error_pos(&self->parser) - bytes->data);
    else if (result != HPE_OK)
        return refuse(self);
    *bytes = (view_t){bytes->data + length, bytes->length - length};
    return true;
}

/* The parser is fed no further than the head's end, so the head is known as one run of bytes
 * without a callback for each header. */
static bool read_head(h1_parser_t *self, view_t *bytes)
{
    http_exchange_t *exchange = self->exchange;
    size_t end = http_head_end(exchange->head.view, *bytes);
    if (!http_exchange_add_head(exchange, (view_t){bytes->data, end ? end : bytes->length}) ||
        !parse(self, bytes, end ? end - 1 : bytes->length))
        return false;
    if (self->has_head) /* llhttp 8 takes a lone CR for the blank line */
        return refuse(self);
    if (end && !parse(self, bytes, 1))
        return false;
    if (self->has_head && is_interim(self->parser.status_code)) {
        http_buffer_empty(&exchange->head);
        h1_parser_start(self, exchange);
    } else if (self->has_head) {
        http_exchange_accept_head(exchange, self->parser.status_code);
    }
    return true;
}

http_read_t h1_parser_feed(h1_parser_t *self, view_t bytes)
{
    while (bytes.length && !self->ended)
        if (!(self->has_head ? parse(self, &bytes, bytes.length) : read_head(self, &bytes)))
            return READ_FAILED;
    if (!self->ended) {
        http_exchange_keep(self->exchange);
        return READ_MORE;
    }
    if (bytes.length) /* they would be taken for the next reply */
        self->reusable = false;
    return READ_ENDED;
}

bool h1_parser_ends_at_close(const h1_parser_t *self)
{
    return self->has_head && llhttp_message_needs_eof(&self->parser);
}
