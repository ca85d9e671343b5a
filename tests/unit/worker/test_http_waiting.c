/* What the HTTP client waits for on the loop: name lookups and deadlines. */
#include <setjmp.h>
#include <stdarg.h>
#include <stddef.h>

#include <cmocka.h>

#include "worker/loop/deadlines.h"
#include "worker/net/resolver.h"

typedef struct {
    net_lookup_t lookup;
    int answers;
    unsigned last_byte; /* of the first address; 0 with none */
} asker_t;

static int questions;

/* Each answer is a new address: 127.0.0.1, then 127.0.0.2. */
static net_addresses_t *moving_service(const char *host)
{
    g_autofree char *address = g_strdup_printf("127.0.0.%d", g_atomic_int_add(&questions, 1) + 1);
    return net_addresses_parse((char *[]){g_str_equal(host, "gone.test") ? NULL : address, NULL},
                               NULL);
}

static void note_answer(net_lookup_t *lookup, net_addresses_t *addresses)
{
    asker_t *asker = LOOP_OWNER(lookup, asker_t, lookup);
    asker->answers++;
    asker->last_byte = addresses->count ? ntohl(addresses->items[0].v4.sin_addr.s_addr) & 0xff : 0;
}

static unsigned look_up(loop_t *loop, resolver_t *resolver, const char *host)
{
    asker_t asker = {.lookup.found = note_answer};
    resolver_find(resolver, host, &asker.lookup);
    while (!asker.answers)
        loop_turn(loop);
    return asker.last_byte;
}

static int set_up(void **state)
{
    questions = 0;
    *state = loop_new();
    return 0;
}

static int tear_down(void **state)
{
    loop_destroy((loop_t **)state);
    return 0;
}

static void one_question_serves_all_who_still_wait(void **state)
{
    resolver_t *resolver = resolver_new(*state, moving_service, HOUR);
    asker_t patient = {.lookup.found = note_answer};
    asker_t gone = patient;
    resolver_find(resolver, "a.test", &gone.lookup);
    resolver_find(resolver, "a.test", &patient.lookup);
    net_lookup_cancel(&gone.lookup);
    assert_int_equal(look_up(*state, resolver, "a.test"), 1);
    assert_int_equal(look_up(*state, resolver, "a.test"), 1);
    assert_int_equal(look_up(*state, resolver, "127.0.0.9"), 9);
    assert_int_equal(patient.answers, 1);
    assert_int_equal(gone.answers, 0);
    assert_int_equal(questions, 1);
    resolver_destroy(&resolver);
}

static void a_name_is_asked_for_again_after_its_lifetime(void **state)
{
    resolver_t *resolver = resolver_new(*state, moving_service, 0);
    assert_int_equal(look_up(*state, resolver, "a.test"), 1);
    assert_int_equal(look_up(*state, resolver, "a.test"), 2);
    assert_int_equal(look_up(*state, resolver, "gone.test"), 0);
    resolver_destroy(&resolver);
}

typedef struct {
    deadline_t deadline;
    int *fired;
    usec_t fired_at;
} timeout_t;

static void note_firing(loop_timer_t *timer)
{
    timeout_t *timeout = LOOP_OWNER(timer, timeout_t, deadline.timer);
    timeout->fired_at = clock_now();
    ++*timeout->fired;
}

static void deadlines_fire_once_in_any_order_and_never_early(void **state)
{
    const usec_t delays[] = {HOUR, 2000, 4000, 1000, HOUR, 3000};
    timeout_t timeouts[G_N_ELEMENTS(delays)];
    deadlines_t deadlines = {.loop = *state};
    int fired = 0;
    usec_t start = clock_now();
    for (size_t i = 0; i < G_N_ELEMENTS(delays); i++) {
        timeouts[i] = (timeout_t){.deadline.timer.fire = note_firing, .fired = &fired};
        deadlines_add(&deadlines, &timeouts[i].deadline, start + delays[i]);
        if (i == 0) /* leaves the shared alarm set for far too late */
            deadlines_remove(&deadlines, &timeouts[i].deadline);
    }
    while (fired < 4)
        loop_turn(*state);
    for (size_t i = 0; i < G_N_ELEMENTS(delays); i++) {
        assert_int_equal(timeouts[i].fired_at >= start + delays[i], delays[i] != HOUR);
        deadlines_remove(&deadlines, &timeouts[i].deadline);
    }
    assert_int_equal(deadlines.queue.length, 0);
    deadlines_clear(&deadlines);
}

#define ON_A_LOOP(test) cmocka_unit_test_setup_teardown(test, set_up, tear_down)

int main(void)
{
    const struct CMUnitTest tests[] = {
        ON_A_LOOP(one_question_serves_all_who_still_wait),
        ON_A_LOOP(a_name_is_asked_for_again_after_its_lifetime),
        ON_A_LOOP(deadlines_fire_once_in_any_order_and_never_early),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
