/* A threshold is either refused with a message, or is sound. */
#include <math.h>

#include "common/plan/threshold.h"

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    g_autofree char *text = g_strndup((const char *)data, size);
    g_autoptr(GError) error = NULL;
    threshold_t threshold;
    if (!threshold_parse(&threshold, text, &error)) {
        g_assert_nonnull(error);
        return 0;
    }
    g_autofree char *label = threshold_label(&threshold);
    g_assert_true(g_utf8_validate(label, -1, NULL));
    g_assert_true(isfinite(threshold.limit) && threshold.limit >= 0);
    g_assert_true(threshold.percentile >= 0 && threshold.percentile <= 100);
    threshold_clear(&threshold);
    return 0;
}
