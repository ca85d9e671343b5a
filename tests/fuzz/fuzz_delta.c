/* A delta is either refused with a message, or merges into a summary of the documented shape. */
#include "common/scenario/scenario.h"
#include "master/report/jtl.h"
#include "master/summary/schema.h"

static const char script[] =
    "local throng = require 'throng'\n"
    "throng.user { name = 'a', steps = { { name = 's', run = function() end } } }\n"
    "throng.threshold { 'p95 < 1s', 'iteration_failure_rate < 1%', window = 1, abort = true }\n"
    "throng.threshold { 'failure_rate < 1%', check = 'c' }\n"
    "throng.threshold { 'max < 1s', request = 'GET /*' }\n"
    "throng.threshold { 'p95 < 1s', 'failure_rate < 1%', stream = '*', window = 1 }\n"
    "throng.threshold { 'count > 1', 'mean < 5', metric = 'm' }\n";

static results_config_t load_config(void)
{
    static scenario_t *scenario;
    settings_t *settings = settings_new();
    bundle_t *bundle = bundle_new();
    g_autoptr(GBytes) content = g_bytes_new_static(script, strlen(script));
    g_assert_true(bundle_add(bundle, "fuzz.lua", content, NULL));
    scenario = scenario_load(bundle, settings, 0, NULL);
    return (results_config_t){.plan = scenario_plan(scenario),
                              .settings = settings,
                              .samples = jtl_sink(jtl_open("/dev/null", (jtl_users_t){0})),
                              .row_history = true};
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    static results_config_t config;
    if (!config.plan)
        config = load_config();
    results_t *results = results_new(&config);
    results_delta_t delta = {"worker", 0, true, {(const char *)data, size}};
    g_autoptr(GError) error = NULL;
    if (results_merge(results, &delta, &error)) {
        results_settle(results, 0, &(results_load_t){0});
        json_auto_t *live = results_summary(results, SECOND, true);
        g_assert_true(summary_schema_check(live, NULL));
        results_end(results, 2 * SECOND);
        g_assert_true(results_merge(results, &delta, NULL));
        json_auto_t *summary = results_summary(results, 0, false);
        g_assert_true(summary_schema_check(summary, NULL));
    } else {
        g_assert_nonnull(error);
    }
    results_destroy(&results);
    return 0;
}
