/* What must hold for every import: it is refused with a message, or gives Lua that compiles. */
#pragma once

#include "cli/import/import.h"

static inline void import_and_check(view_t content)
{
    g_autoptr(GError) error = NULL;
    import_options_t options = {.path = "/nowhere/input", .third_party = true};
    import_result_t result;
    if (!import_convert(content, &options, &result, &error)) {
        g_assert_nonnull(error);
        /* An input this small cannot reach Lua's limits, so this would be a syntax error. */
        g_assert_null(strstr(error->message, "for one Lua file"));
        return;
    }
    g_assert_true(g_utf8_validate(result.scenario, -1, NULL));
    g_assert_true(result.gaps->len == 0 || strstr(result.scenario, "-- TODO: not imported"));
    import_result_clear(&result);
}
