/* Runs on a virtual clock: requests arrive, a model of a server says when each is answered, and
 * a real recorder reports to real results. */
#include <math.h>

#include "common/base/rng.h"
#include "master/diagnosis/changes.h"
#include "master/diagnosis/diagnosis.h"
#include "tests/support/results_fixture.h"
#include "worker/stats/stream_rows.h"
#include "worker/stats/unanswered.h"

#define OPEN ONE_CLASS " throng.group { rate = 10 }"

typedef struct {
    unanswered_t unanswered;
    recorder_row_t *row;
    uint32_t of_user;
    usec_t sent_at, answered_at;
} flight_t;

static struct {
    rng_t rng;
    GQueue flights;
    usec_t free_at; /* of a server that takes one request at a time */
    double next_arrival;
} world;

/* Seconds for a request that arrives at that time. It may choose the name. */
typedef double server_fn(double now, const char **name);

static double exponential(double mean)
{
    return -mean * log1p(-rng_uniform(&world.rng));
}

static double normal(void)
{
    return sqrt(2 * exponential(1)) * cos(2 * G_PI * rng_uniform(&world.rng));
}

static double queue_for(double now, double service)
{
    world.free_at = MAX(world.free_at, (usec_t)(now * SECOND)) + (usec_t)(service * SECOND);
    return clock_seconds(world.free_at) - now;
}

static int forget_world(void **state)
{
    g_queue_clear_full(&world.flights, g_free);
    return forget_run(state);
}

static void begin_world(uint64_t seed)
{
    forget_world(NULL);
    BEGIN(OPEN);
    world.rng = rng_seeded(seed, 0);
    world.free_at = 0;
    world.next_arrival = 0;
    unanswered_count_user(run.stats, 0, 1, 0);
}

static void send_request(server_fn *server)
{
    const char *name = "/";
    usec_t now = (usec_t)(world.next_arrival * SECOND);
    flight_t *flight = g_new0(flight_t, 1);
    flight->sent_at = now;
    flight->answered_at = now + (usec_t)(server(world.next_arrival, &name) * SECOND);
    flight->row = row_of(0, name);
    recorder_record_lateness(run.stats, 0, 0);
    unanswered_begin(&flight->unanswered, flight->row, &flight->of_user, now, now);
    g_queue_push_tail(&world.flights, flight);
}

static void end_second(void)
{
    usec_t end = (run.second + 1) * SECOND;
    for (GList *link = world.flights.head, *next; link; link = next) {
        flight_t *flight = link->data;
        next = link->next;
        if (flight->answered_at >= end)
            continue;
        sample_t sample = success(flight->answered_at - flight->sent_at);
        unanswered_end(&flight->unanswered, flight->row, &flight->of_user, flight->answered_at);
        recorder_record(run.stats, flight->row, &sample);
        g_queue_delete_link(&world.flights, link);
        g_free(flight);
    }
    unanswered_note_all(run.stats, end);
    tick();
}

static void apply(server_fn *server, double rate, int seconds, bool is_poisson)
{
    for (int i = 0; i < seconds; i++) {
        while (world.next_arrival < (double)run.second + 1) {
            send_request(server);
            world.next_arrival += is_poisson ? exponential(1 / rate) : 1 / rate;
        }
        end_second();
    }
}

static void drain(void)
{
    while (world.flights.length > 0)
        end_second();
    results_end(run.results, run.second * SECOND);
    summarise(true);
}

static bool limit_is(const char *limit)
{
    return g_str_equal(json_string_value(at("diagnosis/limit")), limit);
}

#define SERVER(name) static double name(double now G_GNUC_UNUSED, const char **path G_GNUC_UNUSED)

SERVER(twenty_a_second)
{
    return queue_for(now, 0.05);
}
SERVER(twenty_a_second_on_average)
{
    return queue_for(now, exponential(0.05));
}
SERVER(quick)
{
    return 0.008;
}
SERVER(slow)
{
    return 3;
}
SERVER(varied)
{
    return 0.03 * exp(normal());
}
SERVER(slow_and_varied)
{
    return exponential(1.5);
}
SERVER(cached)
{
    return rng_below(&world.rng, 10) ? 0.008 : 0.3;
}
SERVER(hanging)
{
    return now < 5 ? 0.008 : 1000;
}
SERVER(pausing)
{
    return now > 5 && now < 9 ? 9 - now : 0.008;
}
SERVER(leaking)
{
    return 0.02 + now / 500;
}

SERVER(rarely_searched)
{
    if (rng_uniform(&world.rng) > 0.004)
        return 0.008 * exp(normal() / 4);
    *path = "/search";
    return (now < 15 ? 0.008 : 0.3) * exp(normal() / 4);
}

/* The whole machine also pauses for two seconds. */
SERVER(beside_a_slow_path)
{
    double pause = now > 5 && now < 7 ? 0.4 : 0;
    if (rng_below(&world.rng, 2))
        return 0.5 + pause;
    *path = "/search";
    return (now < 15 ? 0.008 : 0.3) + pause;
}

TEST(a_queue_that_grows_is_seen_at_once_and_afterwards)
{
    begin_world(1);
    apply(twenty_a_second, 30, 4, false);
    summarise(true);
    assert_says("diagnosis/text",
                "A queue grew, mostly of GET /: 30 requests a second were sent and 20 answered");
    apply(twenty_a_second, 30, 6, false);
    drain();
    assert_text("diagnosis/limit", "target");
    assert_says("diagnosis/text", "A queue grew");
}

TEST(a_queue_is_seen_within_seconds_late_in_a_long_run)
{
    begin_world(1);
    apply(twenty_a_second, 5, 2000, false);
    summarise(true);
    assert_text("diagnosis/limit", "none");
    apply(twenty_a_second, 30, 5, false);
    summarise(true);
    assert_says("diagnosis/text", "A queue grew");
}

TEST(an_overload_is_never_called_room)
{
    static const double rates[] = {21, 24, 30, 60};
    for (uint64_t seed = 0; seed < 20; seed++) {
        begin_world(seed);
        bool is_even = seed % 4 == 0;
        apply(is_even ? twenty_a_second : twenty_a_second_on_average, rates[seed % 4],
              10 + (int)seed, !is_even);
        drain();
        assert_false(limit_is("none"));
    }
}

TEST(a_hang_is_seen_before_anything_times_out)
{
    begin_world(1);
    apply(hanging, 10, 8, false);
    summarise(true);
    assert_text("diagnosis/limit", "target");
    assert_says("diagnosis/text", "GET / has gone unanswered for up to");
    assert_says("diagnosis/text", "it usually takes 8 ms");
}

TEST(a_pause_that_is_over_is_told_only_at_the_end)
{
    begin_world(1);
    apply(pausing, 10, 20, false);
    summarise(true);
    assert_text("diagnosis/limit", "none");
    drain();
    assert_says("diagnosis/text", "GET / stalled for over 2 s at about 5s");
}

SERVER(starting_late)
{
    return 20 - now / 2;
}
SERVER(spiking)
{
    return now > 5 && now < 6 ? 1 : 0.008;
}

TEST(late_replies_and_spikes_are_no_evidence_of_room)
{
    static server_fn *const servers[] = {starting_late, spiking};
    for (size_t i = 0; i < G_N_ELEMENTS(servers); i++) {
        begin_world(1);
        apply(servers[i], 20, 10, false);
        drain();
        assert_text("diagnosis/limit", "unknown");
    }
    assert_says("diagnosis/text", "GET / usually took 8 ms, but had spikes to");
}

TEST(a_stored_summary_is_not_green_where_it_may_hide_a_hang)
{
    begin_world(1);
    apply(quick, 20, 10, false);
    drain();
    json_t *group = (json_t *)at("groups/0");
    for (int interrupted = 0; interrupted < 2; interrupted++) {
        json_object_set_new(group, "interrupted", json_integer(interrupted));
        json_object_del(run.summary, "diagnosis");
        diagnosis_supply(run.summary);
        assert_text("diagnosis/limit", interrupted ? "unknown" : "none");
    }
}

TEST(a_slow_rise_under_one_load_is_the_targets)
{
    begin_world(1);
    apply(leaking, 20, 60, false);
    drain();
    assert_text("diagnosis/limit", "target");
    assert_says("diagnosis/text", "under a steady load of 20/s");
}

TEST(a_request_that_slows_is_named_with_its_time)
{
    for (uint64_t seed = 0; seed < 10; seed++) {
        begin_world(seed);
        apply(seed % 2 ? rarely_searched : beside_a_slow_path, seed % 2 ? 300 : 20, 30, false);
        drain();
        assert_text("diagnosis/limit", "target");
        assert_length("diagnosis/changes", 1);
        assert_text("diagnosis/changes/0/name", "/search");
        assert_in_range(json_number_value(at("diagnosis/changes/0/time_s")), 15, 18);
        assert_in_range(json_number_value(at("diagnosis/changes/0/from_ms")), 6, 10);
        assert_in_range(json_number_value(at("diagnosis/changes/0/to_ms")), 240, 360);
    }
}

TEST(steady_runs_are_not_blamed_on_the_target)
{
    static const struct {
        server_fn *server;
        double rate;
    } cases[] = {
        {quick, 20}, {slow, 10},   {varied, 2},           {varied, 30},
        {cached, 2}, {cached, 30}, {slow_and_varied, 30}, {twenty_a_second_on_average, 10}};
    enum { SEEDS = 12 };
    for (size_t i = 0; i < G_N_ELEMENTS(cases); i++) {
        int clear = 0;
        for (uint64_t seed = 0; seed < SEEDS; seed++) {
            begin_world(seed);
            apply(cases[i].server, cases[i].rate, 10 + 5 * (int)seed, true);
            drain();
            assert_true(limit_is("none") || limit_is("unknown"));
            assert_length("diagnosis/changes", 0);
            clear += limit_is("none");
        }
        assert_true(clear >= SEEDS * 3 / 4);
    }
}

/* At 80% of its capacity a queue has bad spells, which may be told as such. */
TEST(a_burst_of_random_arrivals_is_no_growing_queue)
{
    int alarms = 0;
    for (uint64_t seed = 0; seed < 100; seed++) {
        begin_world(seed);
        apply(twenty_a_second_on_average, 16, 30, true);
        drain();
        alarms += limit_is("target");
        assert_null(strstr(json_string_value(at("diagnosis/text")), "A queue grew"));
    }
    assert_in_range(alarms, 0, 5);
}

TEST(a_queue_just_past_its_capacity_is_seldom_said_to_have_room)
{
    int clear = 0;
    for (uint64_t seed = 0; seed < 50; seed++) {
        begin_world(seed);
        apply(twenty_a_second_on_average, 21, 35, true);
        drain();
        clear += limit_is("none");
    }
    assert_in_range(clear, 0, 1);
}

static void fill(trend_t *trend, server_fn *server, double rate, size_t seconds)
{
    for (size_t second = 0; second < seconds; second++) {
        trend_slice_t slice = {0};
        double at = 0;
        while ((at += exponential(1 / rate)) < 1) {
            slice.count++;
            slice.sum_ms += (float)(1000 * server((double)second + at, NULL));
        }
        g_array_append_val(trend->slices, slice);
    }
}

SERVER(often_uncached)
{
    return rng_below(&world.rng, 2) ? 0.008 : 0.3;
}
SERVER(wild)
{
    return 0.03 * exp(2 * normal());
}
SERVER(stepping)
{
    return (now < 15 ? 0.008 : 0.3) * exp(normal() / 4);
}

TEST(none_of_a_thousand_steady_names_changes_but_one_that_does_is_found)
{
    static server_fn *const servers[] = {varied, wild, cached, often_uncached};
    static const double rates[] = {0.2, 0.5, 1, 3, 12};
    enum { NAMES = 1000 };
    for (uint64_t seed = 0; seed < 10; seed++) {
        world.rng = rng_seeded(seed, 0);
        size_t seconds = 20 + seed * 10;
        change_t change;
        for (size_t name = 0; name <= NAMES; name++) {
            g_autoptr(GArray) slices = g_array_new(FALSE, FALSE, sizeof(trend_slice_t));
            trend_t trend = {.slices = slices};
            if (name < NAMES)
                fill(&trend, servers[name % 4], rates[name % 5], seconds);
            else
                fill(&trend, stepping, 5, seconds + 10);
            assert_int_equal(change_find(&change, &trend, slices->len, NAMES), name == NAMES);
        }
    }
}

TEST(it_is_unknown_until_there_is_evidence)
{
    begin_world(1);
    summarise(true);
    assert_text("diagnosis/limit", "unknown");
    apply(quick, 100, 2, false);
    summarise(true);
    assert_text("diagnosis/limit", "unknown");
    apply(quick, 100, 1, false);
    summarise(true);
    assert_text("diagnosis/limit", "none");
    results_measure_from(run.results, NEVER);
    summarise(true);
    assert_text("diagnosis/limit", "unknown");
}

/* Twenty users' worth of replies, with a third of the arrivals dropped. */
static void record_full_second(usec_t latency)
{
    record("/", 20, success(latency));
    for (int i = 0; i < 20; i++)
        recorder_record_lateness(run.stats, 0, 0);
    recorder_count_iterations(run.stats, 0, ITERATION_DROPPED, 10);
    unanswered_note_all(run.stats, (run.second + 1) * SECOND);
}

TEST(a_queue_that_filled_before_the_time_measured_is_not_put_down_to_the_cap)
{
    for (int i = 0; i < 4; i++) {
        bool queues = i % 2, is_reset = i / 2;
        begin_world(1);
        if (!is_reset)
            results_measure_from(run.results, NEVER);
        for (; run.second < 3; run.second++) {
            record_full_second(queues && run.second == 0 ? 50 * MS : SECOND);
            report_as(
                (results_delta_t){.worker = "one", .second = run.second, .measured = is_reset});
            results_settle(run.results, run.second, &(results_load_t){5, 5, -1, 1});
        }
        results_measure_from(run.results, run.second * SECOND);
        while (run.second < 10) {
            record_full_second(SECOND);
            tick();
        }
        drain();
        assert_text("diagnosis/limit", queues ? "target" : "user_cap");
    }
}

SERVER(slowing_at_ten)
{
    return now < 10 ? 0.02 : 0.2;
}

TEST(a_load_that_a_lost_worker_changed_is_not_called_steady)
{
    begin_world(1);
    apply(slowing_at_ten, 32, 9, false);
    apply(slowing_at_ten, 24, 3, false);
    results_add_event(run.results, run.second * SECOND, "lost", "two", "worker two was lost");
    apply(slowing_at_ten, 32, 12, false);
    drain();
    assert_says("diagnosis/text", "between 24/s and 32/s, in a run that lost a worker");
}

TEST(a_saturated_generator_is_not_blamed_on_the_target)
{
    begin_world(1);
    for (int i = 0; i < 10; i++) {
        results_add_health(run.results, "one", &(health_t){.cpu_percent = 99, .loop_lag = 40 * MS});
        apply(twenty_a_second, 30, 1, false);
    }
    drain();
    assert_text("diagnosis/limit", "generator");
    assert_says("diagnosis/text", "could not keep up, at 99% of a core");
}

TEST(a_monitor_adds_what_ran_short)
{
    static server_fn *const servers[] = {quick, twenty_a_second};
    for (size_t i = 0; i < G_N_ELEMENTS(servers); i++) {
        begin_world(1);
        apply(servers[i], 30, 10, false);
        drain();
        json_object_del(run.summary, "diagnosis");
        json_object_set_new(run.summary, "monitors",
                            json_pack("[{ssssss s[{sf}{sn}{sf}]}]", "name", "cpu", "unit", "ratio",
                                      "source", "db:9100", "series", "value", 0.97, "value",
                                      "value", 0.99));
        diagnosis_supply(run.summary);
        assert_text("diagnosis/limit", "target");
        assert_says("diagnosis/text", "with its CPU at 98% on db:9100");
    }
}

TEST(a_search_has_the_limit_that_it_met_whatever_its_overloads_did)
{
    static const char *const cases[][2] = {{"p95 < 300ms", "target"},  {"queue", "target"},
                                           {"generator", "generator"}, {"user_cap", "user_cap"},
                                           {"failures", "failures"},   {"--max", "none"},
                                           {"no_data", "unknown"},     {NULL, "unknown"}};
    begin_world(1);
    apply(twenty_a_second, 30, 10, false);
    drain();
    for (size_t i = 0; i < G_N_ELEMENTS(cases); i++) {
        json_object_del(run.summary, "diagnosis");
        json_object_set_new(
            run.summary, "capacity",
            json_pack("{ssss?sf}", "group", "main", "limit", cases[i][0], "upper", 21.0));
        diagnosis_supply(run.summary);
        assert_text("diagnosis/limit", cases[i][1]);
        assert_text("diagnosis/groups/0/limit", cases[i][1]);
        if (i == 0)
            assert_says("diagnosis/text", "At 21/s, the target missed \"p95 < 300ms\"");
    }
}

TEST(a_streams_messages_that_slow_or_cease_are_told)
{
    BEGIN(ONE_CLASS);
    stream_row_t *row = recorder_stream_row(run.stats, 0, view_of("WS"), view_of("/room"));
    unanswered_count_user(run.stats, 0, 1, 0);
    stream_row_opened(row);
    for (int second = 0; second < 20; second++) {
        for (int i = 0; i < (second < 10 ? 50 : 10); i++)
            stream_row_received(row, 1, false, second < 10 ? 20 * MS : 100 * MS);
        end_second();
        if (second == 9) {
            summarise(true);
            assert_text("diagnosis/limit", "none");
        }
    }
    summarise(true);
    assert_text("diagnosis/limit", "target");
    assert_text("diagnosis/changes/0/text",
                "Each further message of WS /room slowed from 20 ms to 100 ms at 10s.");
    results_measure_from(run.results, run.second * SECOND);
    for (int second = 0; second < 4; second++)
        end_second();
    summarise(true);
    assert_text("diagnosis/limit", "unknown");
    assert_says("diagnosis/text", "No message came in the last 4s, with 1 stream open");
}

#define RUN(name) cmocka_unit_test_teardown(name, forget_world)

int main(void)
{
    const struct CMUnitTest tests[] = {
        RUN(a_queue_that_grows_is_seen_at_once_and_afterwards),
        RUN(a_queue_is_seen_within_seconds_late_in_a_long_run),
        RUN(an_overload_is_never_called_room),
        RUN(a_hang_is_seen_before_anything_times_out),
        RUN(a_pause_that_is_over_is_told_only_at_the_end),
        RUN(late_replies_and_spikes_are_no_evidence_of_room),
        RUN(a_stored_summary_is_not_green_where_it_may_hide_a_hang),
        RUN(a_slow_rise_under_one_load_is_the_targets),
        RUN(a_request_that_slows_is_named_with_its_time),
        RUN(steady_runs_are_not_blamed_on_the_target),
        RUN(a_burst_of_random_arrivals_is_no_growing_queue),
        RUN(a_queue_just_past_its_capacity_is_seldom_said_to_have_room),
        RUN(none_of_a_thousand_steady_names_changes_but_one_that_does_is_found),
        RUN(it_is_unknown_until_there_is_evidence),
        RUN(a_queue_that_filled_before_the_time_measured_is_not_put_down_to_the_cap),
        RUN(a_load_that_a_lost_worker_changed_is_not_called_steady),
        RUN(a_saturated_generator_is_not_blamed_on_the_target),
        RUN(a_monitor_adds_what_ran_short),
        RUN(a_search_has_the_limit_that_it_met_whatever_its_overloads_did),
        RUN(a_streams_messages_that_slow_or_cease_are_told),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
