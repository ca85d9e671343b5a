#include "common/base/rng.h"
#include "master/summary/dump.h"
#include "master/summary/values.h"
#include "tests/support/results_fixture.h"

/* Takes over the value. */
static void assert_dumped_as_by_jansson(json_t *value)
{
    size_t flags = JSON_ENCODE_ANY | JSON_REAL_PRECISION(15);
    g_autofree char *spaced = json_dumps(value, flags);
    g_autofree char *compact = json_dumps(value, flags | JSON_COMPACT);
    g_autoptr(GString) text = dump_compact(value);
    assert_string_equal(text->str, compact);
    dump_spaced(g_string_truncate(text, 0), value);
    assert_string_equal(text->str, spaced);
    json_decref(value);
}

TEST(values_are_written_as_jansson_writes_them)
{
    assert_dumped_as_by_jansson(json_loads(
        "{\"\": {}, \"a\": [[], null, true, false, 0, -1, 9223372036854775807, \"\", \"\\u00ff\"],"
        " \"\\\"\\n\\\\\\u00e9\": [0.0, -0.0, -1.5, 0.001, 0.0001, 0.05, 100.0, "
        "0.30000000000000004,"
        " 999999999999.999, 1e12, 1e15, 1e308]}",
        0, NULL));
    rng_t rng = {1};
    for (int i = 0; i < 20000; i++) {
        assert_dumped_as_by_jansson(value_milliseconds((usec_t)rng_below(&rng, 2ULL << i % 55)));
        assert_dumped_as_by_jansson(json_real(rng_uniform(&rng) * i));
    }
}

TEST(buckets_as_text_are_the_same_buckets)
{
    histogram_t histogram = {0};
    for (usec_t duration = 0; duration < HISTOGRAM_MAX_DURATION; duration = duration * 3 / 2 + 1) {
        json_auto_t *text = dump_buckets(&histogram), *list = value_buckets(&histogram);
        g_autoptr(GString) actual = dump_compact(text), expected = dump_compact(list);
        assert_string_equal(actual->str, expected->str);
        histogram_record(&histogram, duration);
    }
    histogram_clear(&histogram);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        RUN_TEST(values_are_written_as_jansson_writes_them),
        RUN_TEST(buckets_as_text_are_the_same_buckets),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
