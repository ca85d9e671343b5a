/* Two ends of a channel on a wire that loses nothing. */
#include "tests/support/test.h"

#include "proto/channel.h"

static void carry(void *queue, const char *node_id, GBytes *frame)
{
    (void)node_id;
    view_t bytes;
    bytes.data = g_bytes_get_data(frame, &bytes.length);
    g_queue_push_tail(queue, message_decode(bytes, NULL));
}

/* Returns how many numbered messages were taken. */
static int deliver(GQueue *queue, channel_t *channel)
{
    int taken = 0;
    for (message_t *message; (message = g_queue_pop_head(queue)); message_free(message))
        taken += channel_accept(channel, message) && message_is_numbered(message->type);
    return taken;
}

static void no_size_of_message_has_to_wait_for_a_heartbeat(void **state)
{
    (void)state;
    for (size_t size = 1; size < 2 << 20; size *= 4) {
        GQueue there = G_QUEUE_INIT, back = G_QUEUE_INIT;
        channel_t *sender = channel_new((wire_t){carry, &there}, "a", 1);
        channel_t *receiver = channel_new((wire_t){carry, &back}, "a", 1);
        int count = size < 4096 ? 300 : 20, taken = 0;
        for (int i = 0; i < count; i++) {
            message_t *message = message_new(MESSAGE_SHARED);
            message->shared.json = g_strnfill(size, 'x');
            channel_send(sender, message);
        }
        while (there.head) {
            taken += deliver(&there, receiver);
            deliver(&back, sender);
        }
        assert_int_equal(taken, count);
        channel_destroy(&sender);
        channel_destroy(&receiver);
    }
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(no_size_of_message_has_to_wait_for_a_heartbeat)};
    return cmocka_run_group_tests(tests, NULL, NULL);
}
