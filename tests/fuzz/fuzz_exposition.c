/* Any two replies give readings that are finite or gaps, however they are cut into pieces. */
#include "master/monitor/interpreter.h"

enum { MONITORS = MONITOR_NAMED + 2 };

/* A form feed ends the first reply. */
static scrape_t *scrape_twice(const plan_t *plan, view_t text, size_t piece)
{
    interpreter_t *interpreter = interpreter_new(plan, 0);
    const char *feed = text.length > 0 ? memchr(text.data, '\f', text.length) : NULL;
    size_t ends[] = {feed ? (size_t)(feed - text.data) : text.length, text.length};
    scrape_t *scrapes[2];
    for (size_t i = 0; i < 2; i++) {
        for (size_t at = i > 0 && feed ? ends[0] + 1 : 0; at < ends[i]; at += piece)
            interpreter_feed(interpreter, (view_t){text.data + at, MIN(piece, ends[i] - at)});
        scrapes[i] = interpreter_finish(interpreter, (usec_t)i * SECOND, NULL);
    }
    scrape_free(scrapes[0]);
    interpreter_destroy(&interpreter);
    return scrapes[1];
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    monitor_t monitors[MONITORS] = {[MONITOR_NAMED] = {.kind = MONITOR_NAMED, .metric = "a"},
                                    {.kind = MONITOR_NAMED,
                                     .metric = "a",
                                     .rate = true,
                                     .labels = (char *[]){"b", "\n", NULL}}};
    for (monitor_kind_t kind = 0; kind < MONITOR_NAMED; kind++)
        monitors[kind] = monitor_recognised(kind, 0);
    plan_t plan = {.endpoints = &(monitor_endpoint_t){.monitor_count = MONITORS},
                   .monitors = monitors};
    view_t text = {(const char *)data, size};
    g_autoptr(scrape_t) whole = scrape_twice(&plan, text, size);
    g_autoptr(scrape_t) cut = scrape_twice(&plan, text, 1 + size % 7);
    g_assert_cmpstr(whole->error, ==, cut->error);
    for (size_t i = 0; i < MONITORS; i++) {
        double value = whole->readings[i].value;
        g_assert_true(isnan(value) ? isnan(cut->readings[i].value)
                                   : value == cut->readings[i].value);
        g_assert_true(isnan(value) || (isfinite(value) && !whole->error));
        g_assert_false(monitors[i].rate && value < 0);
    }
    for (monitor_kind_t kind = 0; kind < MONITOR_NAMED; kind++)
        monitor_clear(&monitors[kind]);
    return 0;
}
