/* A frame is either refused with a message, or encodes to one that decodes to the same again. */
#include "proto/message.h"

static message_t *decode(GBytes *frame, GError **error)
{
    return message_decode((view_t){g_bytes_get_data(frame, NULL), g_bytes_get_size(frame)}, error);
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    g_autoptr(GError) error = NULL;
    g_autoptr(message_t) message = message_decode((view_t){(const char *)data, size}, &error);
    if (!message) {
        g_assert_nonnull(error);
        return 0;
    }
    g_autoptr(GBytes) first = message_encode(message, message->node_id);
    g_autoptr(message_t) again = decode(first, &error);
    g_assert_no_error(error);
    g_autoptr(GBytes) second = message_encode(again, again->node_id);
    g_assert_true(g_bytes_equal(first, second));
    return 0;
}
