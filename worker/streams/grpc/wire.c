#include "worker/streams/grpc/wire.h"

#include <libdeflate.h>
#include <nghttp2/nghttp2.h>

enum { OK = 200, COMPRESSION_LEVEL = 6, MAX_TIMEOUT_NUMBER = 99999999 };

static const char *describe(int code)
{
    static const char *messages[GRPC_CODES];
    if (!messages[code]) {
        g_autofree char *message = g_strconcat("gRPC ", grpc_code_names[code], NULL);
        messages[code] = g_intern_string(message);
    }
    return messages[code];
}

static int code_of_http_status(int status)
{
    switch (status) {
    case 400:
        return GRPC_INTERNAL;
    case 401:
        return GRPC_UNAUTHENTICATED;
    case 403:
        return GRPC_PERMISSION_DENIED;
    case 404:
        return GRPC_UNIMPLEMENTED;
    case 429:
    case 502:
    case 503:
    case 504:
        return GRPC_UNAVAILABLE;
    default:
        return GRPC_UNKNOWN;
    }
}

static int code_of_failure(const http_reply_t *reply)
{
    switch (reply->reset_code) {
    case -1:
        return reply->failure == FAILURE_TIMEOUT ? GRPC_DEADLINE_EXCEEDED : GRPC_UNAVAILABLE;
    case NGHTTP2_CANCEL:
        return GRPC_CANCELLED;
    case NGHTTP2_ENHANCE_YOUR_CALM:
        return GRPC_RESOURCE_EXHAUSTED;
    case NGHTTP2_INADEQUATE_SECURITY:
        return GRPC_PERMISSION_DENIED;
    default:
        return GRPC_INTERNAL;
    }
}

static int parse_code(view_t text)
{
    int code = 0;
    for (size_t i = 0; i < text.length; i++) {
        code = 10 * code + g_ascii_digit_value(text.data[i]);
        if (!g_ascii_isdigit(text.data[i]) || code >= GRPC_CODES)
            return GRPC_UNKNOWN;
    }
    return text.length > 0 ? code : GRPC_UNKNOWN;
}

bool grpc_head_goes_on(const http_reply_t *reply)
{
    view_t type = http_head_find(reply->head, "content-type");
    type.length = MIN(type.length, strlen("application/grpc"));
    return reply->status == OK && http_text_is(type, "application/grpc") &&
           !http_head_find(reply->head, "grpc-status").data;
}

grpc_outcome_t grpc_judge(const http_reply_t *reply)
{
    if (reply->failure != FAILURE_NONE)
        return (grpc_outcome_t){code_of_failure(reply), {reply->failure, reply->message}, {0}};
    view_t lines = reply->trailers.length > 0 ? reply->trailers : reply->head;
    view_t status = http_head_find(lines, "grpc-status");
    if (!status.data && reply->status == OK)
        return (grpc_outcome_t){
            GRPC_UNKNOWN, {FAILURE_PROTOCOL, "the reply has no grpc-status"}, {0}};
    int code = status.data ? parse_code(status) : code_of_http_status(reply->status);
    if (code == GRPC_OK)
        return (grpc_outcome_t){0};
    /* Both sides keep the deadline, and which of them notices first is chance. */
    failure_t kind = code == GRPC_DEADLINE_EXCEEDED ? FAILURE_TIMEOUT : FAILURE_STATUS;
    return (grpc_outcome_t){code, {kind, describe(code)}, http_head_find(lines, "grpc-message")};
}

void grpc_apply(http_reply_t *reply, const grpc_outcome_t *outcome, uint32_t expected)
{
    reply->status = STATUS_GRPC + outcome->code;
    bool is_expected = expected & 1U << outcome->code && outcome->failure.kind != FAILURE_GENERATOR;
    reply->failure = is_expected ? FAILURE_NONE : outcome->failure.kind;
    reply->message = is_expected ? NULL : outcome->failure.message;
    if (!is_expected && reply->failure == FAILURE_NONE) {
        reply->failure = FAILURE_STATUS;
        reply->message = describe(outcome->code);
    }
}

static void *make_compressor(G_GNUC_UNUSED void *unused)
{
    return libdeflate_alloc_compressor(COMPRESSION_LEVEL);
}

void grpc_write_message(buffer_t *out, view_t message, bool compresses)
{
    static GOnce once = G_ONCE_INIT;
    struct libdeflate_compressor *compressor =
        compresses ? g_once(&once, make_compressor, NULL) : NULL;
    size_t length =
        compressor ? libdeflate_gzip_compress_bound(compressor, message.length) : message.length;
    buffer_grow(out, GRPC_PREFIX_BYTES + length);
    char *prefix = out->data + out->length, *payload = prefix + GRPC_PREFIX_BYTES;
    if (compressor)
        length =
            libdeflate_gzip_compress(compressor, message.data, message.length, payload, length);
    else
        memcpy(payload, message.data, length);
    prefix[0] = compressor != NULL;
    memcpy(prefix + 1, &(uint32_t){GUINT32_TO_BE((uint32_t)length)}, sizeof(uint32_t));
    out->length += GRPC_PREFIX_BYTES + length;
}

grpc_outcome_t grpc_too_long(void)
{
    return (grpc_outcome_t){
        GRPC_RESOURCE_EXHAUSTED, {FAILURE_PROTOCOL, "a message is longer than max_message"}, {0}};
}

grpc_outcome_t grpc_malformed(const char *message)
{
    return (grpc_outcome_t){GRPC_INTERNAL, {FAILURE_PROTOCOL, message}, {0}};
}

grpc_outcome_t grpc_read_message(view_t *frame, size_t limit, buffer_t *scratch)
{
    uint32_t length = 0;
    if (frame->length >= GRPC_PREFIX_BYTES)
        memcpy(&length, frame->data + 1, sizeof length);
    if (frame->length != GRPC_PREFIX_BYTES + (size_t)GUINT32_FROM_BE(length))
        return grpc_malformed("the reply is not one whole gRPC message");
    uint8_t flag = (uint8_t)frame->data[0];
    *frame = (view_t){frame->data + GRPC_PREFIX_BYTES, frame->length - GRPC_PREFIX_BYTES};
    if (flag > 1)
        return grpc_malformed("a gRPC message has unknown flags");
    if (flag == 0)
        return (grpc_outcome_t){0};
    http_decoded_t result = http_decode(HTTP_GZIP, *frame, limit, scratch);
    *frame = buffer_view(scratch);
    if (result == DECODED_START)
        return grpc_too_long();
    return result == DECODED_WHOLE ? (grpc_outcome_t){0}
                                   : grpc_malformed("a compressed gRPC message is corrupt");
}

/* It is rounded up, so that the server never gives up before this side does. */
grpc_timeout_t grpc_timeout(usec_t timeout)
{
    usec_t milliseconds = (timeout + MILLISECOND - 1) / MILLISECOND;
    bool is_long = milliseconds > MAX_TIMEOUT_NUMBER;
    usec_t number = is_long ? MIN(milliseconds / 1000 + 1, MAX_TIMEOUT_NUMBER) : milliseconds;
    grpc_timeout_t header = {0};
    size_t digits = 1;
    for (usec_t rest = number / 10; rest > 0; rest /= 10)
        digits++;
    header.text[digits] = is_long ? 'S' : 'm';
    for (; digits > 0; number /= 10)
        header.text[--digits] = (char)('0' + number % 10);
    return header;
}
