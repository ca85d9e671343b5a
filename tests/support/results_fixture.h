/* A run without sockets: one stats table reports to the results of a real plan. */
#pragma once

#include "master/results/results.h"
#include "master/summary/read.h"
#include "tests/support/scenario_fixture.h"
#include "worker/stats/recorder.h"

#define TEST(name) static void name(void **state G_GNUC_UNUSED)
#define RUN_TEST(name) cmocka_unit_test_teardown(name, forget_run)
#define BEGIN(...) begin((source_t){.script = __VA_ARGS__}, (results_config_t){0})
#define MS MILLISECOND
#define NOON_UTC (INT64_C(1785585600) * SECOND)

static struct {
    recorder_t *stats;
    results_t *results;
    json_t *summary;
    int64_t second;
} run;

static inline int forget_run(void **state)
{
    recorder_destroy(&run.stats);
    results_destroy(&run.results);
    json_decref(g_steal_pointer(&run.summary));
    run.second = 0;
    return unload(state);
}

static inline void begin(source_t source, results_config_t config)
{
    forget_run(NULL);
    config.plan = load_source(source);
    config.settings = loaded.settings;
    config.scenario_name = "test.lua";
    config.started_utc = NOON_UTC;
    run.results = results_new(&config);
    run.stats = recorder_new((size_t)loaded.settings->max_names, config.samples.take != NULL);
    recorder_spare_names(run.stats, config.plan);
}

static inline sample_t success(usec_t latency)
{
    return (sample_t){.latency = latency, .lateness = -1, .status = 200, .bytes_received = 10};
}

static inline sample_t failure(usec_t latency, failure_t kind, const char *message)
{
    return (sample_t){.latency = latency,
                      .lateness = -1,
                      .status = kind == FAILURE_STATUS ? 503 : 0,
                      .failure = kind,
                      .message = message};
}

static inline recorder_row_t *row_of(uint32_t group, const char *name)
{
    return recorder_row(run.stats, group, view_of("GET"), view_of(name));
}

static inline void record_in(uint32_t group, const char *name, int count, sample_t sample)
{
    recorder_row_t *row = row_of(group, name);
    for (int i = 0; i < count; i++) {
        recorder_record(run.stats, row, &sample);
        recorder_log_sample(run.stats, row, &sample, view_of("http://host/"), view_of("main 1-1"));
        if (recorder_wants_example(run.stats, row, &sample))
            recorder_add_example(run.stats, row, &sample, view_of("http://host/"), view_of("body"));
    }
}

static inline void record(const char *name, int count, sample_t sample)
{
    record_in(0, name, count, sample);
}

static inline void report_as(results_delta_t delta)
{
    g_autoptr(GBytes) bytes = recorder_take_delta(run.stats, 0);
    g_autoptr(GError) error = NULL;
    delta.delta.data = g_bytes_get_data(bytes, &delta.delta.length);
    if (!results_merge(run.results, &delta, &error))
        fail_msg("%s", error->message);
}

static inline void report(const char *worker)
{
    report_as((results_delta_t){.worker = worker, .second = run.second, .measured = true});
}

/* Reports what was recorded, and settles the second. */
static inline void tick(void)
{
    report("one");
    results_settle(run.results, run.second++, &(results_load_t){5, 5, -1, 1});
}

static inline void steady(int seconds, int rate, sample_t sample)
{
    for (int i = 0; i < seconds; i++) {
        record("/", rate, sample);
        tick();
    }
}

static inline const json_t *summarise(bool brief)
{
    json_decref(run.summary);
    return run.summary = results_summary(run.results, run.second * SECOND, brief);
}

static inline const json_t *finish_at(usec_t end)
{
    results_end(run.results, end);
    return summarise(false);
}

static inline const json_t *finish(void)
{
    tick();
    return finish_at(run.second * SECOND);
}

/* The summary's value at a path such as "requests/0/count". */
static inline const json_t *at(const char *path)
{
    const json_t *value = run.summary;
    g_auto(GStrv) keys = g_strsplit(path, "/", 0);
    for (char **key = keys; *key; key++)
        value = json_is_array(value) ? json_array_get(value, g_ascii_strtoull(*key, NULL, 10))
                                     : json_object_get(value, *key);
    if (!value)
        fail_msg("the summary has no %s", path);
    return value;
}

#define assert_number(path, expected)                                                              \
    do {                                                                                           \
        assert_true(json_is_number(at(path)));                                                     \
        assert_float_equal(json_number_value(at(path)), expected, 1e-6);                           \
    } while (0)
#define assert_text(path, expected) assert_string_equal(json_string_value(at(path)), expected)
#define assert_says(path, part) assert_contains(json_string_value(at(path)), part)
#define assert_length(path, expected) assert_int_equal(json_array_size(at(path)), expected)

static inline int64_t sum_over(const char *path, const char *key)
{
    int64_t sum = 0;
    const json_t *list = at(path);
    for (size_t i = 0; i < json_array_size(list); i++)
        sum += summary_count(json_array_get(list, i), key);
    return sum;
}
