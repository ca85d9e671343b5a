/* A frame from a Locust master is either refused with a message, or gives values in range. */
#include "worker/locust/order.h"

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    g_autoptr(GError) error = NULL;
    locust_order_t order;
    if (!locust_order_decode(&order, (view_t){(const char *)data, size}, &error))
        g_assert_nonnull(error);
    else if (order.type == LOCUST_SPAWN)
        g_assert_true(order.spawn.expected_workers >= 1 && order.spawn.stop_timeout >= 0);
    g_assert_true(order.index >= 0);
    locust_order_clear(&order);
    return 0;
}
