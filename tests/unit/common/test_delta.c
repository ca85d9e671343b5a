#include "common/base/rng.h"
#include "common/stats/delta.h"
#include "common/stats/label.h"
#include "tests/support/results_fixture.h"
#include "worker/stats/unanswered.h"

#define STEPPED "throng.user { name = 'a', steps = { { name = 's', run = f } } }"
#define BYTES(literal) ((view_t){literal, sizeof(literal) - 1})

static view_t view_of_bytes(GBytes *bytes)
{
    return (view_t){g_bytes_get_data(bytes, NULL), g_bytes_get_size(bytes)};
}

static view_t any_text(rng_t *rng, char (*buffer)[8])
{
    for (size_t i = 0; i < sizeof *buffer; i++)
        (*buffer)[i] = (char)rng_next(rng);
    return (view_t){*buffer, rng_below(rng, sizeof *buffer)};
}

static void record_anything(recorder_t *stats, rng_t *rng)
{
    char buffer[8];
    usec_t duration = (usec_t)(rng_next(rng) >> (24 + rng_below(rng, 40)));
    view_t name = any_text(rng, &buffer);
    sample_t sample = rng_below(rng, 3) ? success(duration) : failure(duration, FAILURE_TLS, "no");
    sample.lateness = (usec_t)rng_below(rng, 3) - 1;
    recorder_row_t *row = recorder_row(stats, 0, view_of("GET"), name);
    recorder_record(stats, row, &sample);
    recorder_add_example(stats, row, &sample, name, name);
    recorder_log_sample(stats, row, &sample, name, name);
    recorder_record_step(stats, 0, 0, (step_end_t)rng_below(rng, 3), duration);
    recorder_count_iterations(stats, 0, (iteration_end_t)rng_below(rng, 3), 1);
    recorder_record_transaction(stats, name, duration, rng_below(rng, 2));
    recorder_record_timer(stats, name, duration);
    recorder_add_counter(stats, name, rng_uniform(rng) - 0.5);
    recorder_record_script_error(stats, name, name);
    recorder_record_interrupted(stats, row, duration);
    unanswered_t unanswered;
    uint32_t of_user = 0;
    unanswered_count_user(stats, 0, 1, 0);
    unanswered_begin(&unanswered, row, &of_user, 0, 0);
    unanswered_note_all(stats, duration);
    unanswered_end(&unanswered, row, &of_user, duration);
    recorder_fail_check(stats, recorder_check(stats, name), 0, row, false);
    recorder_record_incident(stats, INCIDENT_ITERATION, 0, name, name);
}

static GBytes *any_delta(rng_t *rng, uint64_t requests)
{
    recorder_t *stats = recorder_new(20, true);
    for (uint64_t i = 0; i < requests; i++)
        record_anything(stats, rng);
    GBytes *bytes = recorder_take_delta(stats, 0);
    recorder_destroy(&stats);
    return bytes;
}

static bool merge(view_t bytes, GError **error)
{
    return results_merge(run.results, &(results_delta_t){"one", 0, true, bytes}, error);
}

TEST(decoding_and_encoding_again_gives_the_same_bytes)
{
    for (uint64_t seed = 0; seed < 200; seed++) {
        rng_t rng = rng_seeded(seed, 0);
        uint64_t requests = rng_below(&rng, 60);
        g_autoptr(GBytes) bytes = any_delta(&rng, requests);
        delta_t delta;
        delta_init(&delta);
        assert_true(delta_decode(&delta, view_of_bytes(bytes), NULL));
        assert_int_equal(delta_count(&delta, DELTA_SAMPLES), requests);
        g_autoptr(GBytes) again = delta_encode(&delta);
        assert_true(g_bytes_equal(bytes, again));
        delta_clear(&delta);
    }
}

TEST(a_damaged_delta_is_applied_wholly_or_not_at_all)
{
    BEGIN(STEPPED);
    rng_t rng = rng_seeded(7, 0);
    g_autoptr(GBytes) bytes = any_delta(&rng, 2);
    view_t sound = view_of_bytes(bytes);
    int refused = 0;
    for (int i = 0; i < 300; i++) {
        g_autofree char *damaged = g_memdup2(sound.data, sound.length);
        damaged[rng_below(&rng, sound.length)] = (char)rng_next(&rng);
        results_measure_from(run.results, 0);
        json_auto_t *before = results_summary(run.results, SECOND, false);
        if (merge((view_t){damaged, sound.length}, NULL))
            continue;
        json_auto_t *after = results_summary(run.results, SECOND, false);
        assert_true(json_equal(before, after));
        refused++;
    }
    assert_true(refused > 50);
    for (size_t length = 0; length < sound.length; length++)
        assert_false(merge((view_t){sound.data, length}, NULL));
}

static void assert_refused(view_t bytes, const char *cause)
{
    g_autoptr(GError) error = NULL;
    assert_false(merge(bytes, &error));
    assert_contains(error->message, cause);
}

TEST(a_refusal_names_the_record)
{
    BEGIN(STEPPED);
    assert_refused(BYTES("\x90"), "must be a map");
    assert_refused(BYTES("\x81\xa6groups\x91\x92\x00\x01"), "groups[0] has no valid interrupted");
    assert_refused(BYTES("\x81\xa6groups\x91\x96\x00\xff\x00\x00\xc0\x00"), "no valid completed");
    assert_refused(BYTES("\x81\xa6groups\x91\x96\x01\x00\x00\x00\xc0\x00"), "the plan lacks");
    assert_refused(BYTES("\x81\xa5steps\x91\x97\x00\x01\x00\x00\x00\xc0\xc0"), "the plan lacks");
    assert_refused(BYTES("\x81\xa9incidents\x91\x96\x09\x00\xa0\xa0\xa0\x01"), "no valid kind");
    assert_refused(BYTES("\x81\xa9incidents\x91\x96\x00\x01\xa0\xa0\xa0\x01"), "the plan lacks");
    assert_refused(BYTES("\x81\xa8statuses\x91\x93\x00\x00\x01"), "belongs to no request");
    assert_refused(BYTES("\x81\xa8\x63ounters\x91\x92\xa1n\xca\x7f\xc0\x00\x00"),
                   "no valid amount");
}

TEST(what_a_later_version_adds_is_ignored)
{
    BEGIN(STEPPED);
    assert_true(
        merge(BYTES("\x82\xa3new\x01\xa6groups\x91\x97\x00\x07\x00\x00\xc0\x00\x2a"), NULL));
    finish();
    assert_number("iterations/completed", 7);
}

TEST(what_does_not_fit_one_delta_goes_into_the_next)
{
    enum { NAMES = 6000 };
    g_autofree char *name = g_strnfill(460, 'n');
    BEGIN(STEPPED, LIST("max-names=100000"));
    recorder_t *stats = recorder_new(100000, true);
    for (int i = 0; i < NAMES; i++) {
        g_snprintf(name, 10, "%09d", i);
        name[9] = '/';
        sample_t sample = failure(i, FAILURE_CHECK, name);
        recorder_row_t *row = recorder_row(stats, 0, view_of("GET"), view_of(name));
        recorder_fail_check(stats, recorder_check(stats, view_of(name)), 0, row, true);
        recorder_record(stats, row, &sample);
        recorder_log_sample(stats, row, &sample, view_of(name), view_of(name));
    }
    size_t size = 0, samples = 0;
    do {
        g_autoptr(GBytes) bytes = recorder_take_delta(stats, 0);
        delta_t delta;
        delta_init(&delta);
        assert_true(delta_decode(&delta, view_of_bytes(bytes), NULL));
        assert_true(merge(view_of_bytes(bytes), NULL));
        samples += delta_count(&delta, DELTA_SAMPLES);
        size += g_bytes_get_size(bytes);
        delta_clear(&delta);
    } while (recorder_is_full(stats));
    g_autoptr(GBytes) empty = recorder_take_delta(stats, 0);
    recorder_destroy(&stats);
    summarise(true);
    assert_true(size > 2 * DELTA_MAX_BYTES);
    assert_int_equal(g_bytes_get_size(empty), 1);
    assert_int_equal(samples, NAMES);
    assert_number("total/failures", NAMES);
    assert_int_equal(sum_over("errors", "count"), NAMES);
    assert_int_equal(sum_over("checks", "failed"), NAMES);
}

TEST(the_iteration_total_outlasts_deltas)
{
    BEGIN(STEPPED);
    recorder_count_iterations(run.stats, 0, ITERATION_COMPLETED, 5);
    tick();
    recorder_count_iterations(run.stats, 0, ITERATION_INTERRUPTED, 1);
    recorder_count_iterations(run.stats, 0, ITERATION_DROPPED, 9);
    assert_int_equal(recorder_iteration_total(run.stats, 0), 6);
}

TEST(labels_are_valid_bounded_and_stable)
{
    static const char *const pieces[] = {"a", "é", "語", "😀", "\xff", "\n", "\\", "\xe8\xaa"};
    rng_t rng = rng_seeded(3, 0);
    for (int round = 0; round < 300; round++) {
        g_autoptr(GString) text = g_string_new(NULL);
        for (uint64_t i = rng_below(&rng, 400); i > 0; i--)
            g_string_append(text, pieces[rng_below(&rng, G_N_ELEMENTS(pieces))]);
        g_autofree char *label = label_new(view_of(text->str));
        g_autofree char *again = label_new(view_of(label));
        assert_true(g_utf8_validate(label, -1, NULL) && strlen(label) <= LABEL_MAX_LENGTH);
        assert_string_equal(label, again);
    }
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        RUN_TEST(decoding_and_encoding_again_gives_the_same_bytes),
        RUN_TEST(a_damaged_delta_is_applied_wholly_or_not_at_all),
        RUN_TEST(a_refusal_names_the_record),
        RUN_TEST(what_a_later_version_adds_is_ignored),
        RUN_TEST(what_does_not_fit_one_delta_goes_into_the_next),
        RUN_TEST(the_iteration_total_outlasts_deltas),
        RUN_TEST(labels_are_valid_bounded_and_stable),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
