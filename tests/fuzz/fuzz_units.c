/* A duration, rate or address is either refused with a message, or is in range. */
#include <math.h>

#include "common/base/units.h"
#include "proto/transport/address.h"

static void parse_duration(const char *text)
{
    g_autoptr(GError) error = NULL;
    usec_t duration = 0;
    if (!units_parse_duration(text, &duration, &error)) {
        g_assert_nonnull(error);
        return;
    }
    g_assert_true(duration >= 0 && duration <= NEVER);
    g_assert_true(units_duration(duration).text[0] != '\0');
}

static void parse_rate(const char *text)
{
    g_autoptr(GError) error = NULL;
    double rate = 0;
    if (units_parse_rate(text, &rate, &error))
        g_assert_true(isfinite(rate) && rate >= 0);
    else
        g_assert_nonnull(error);
}

static void parse_address(const char *text)
{
    g_autoptr(GError) error = NULL;
    address_t address;
    if (address_parse(&address, text, ADDRESS_DEFAULT_PORT, &error))
        g_assert_true(address.host[0] && address.port >= 0 && address.port <= 65535);
    else
        g_assert_nonnull(error);
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    g_autofree char *text = g_strndup((const char *)data, size);
    parse_duration(text);
    parse_rate(text);
    parse_address(text);
    return 0;
}
