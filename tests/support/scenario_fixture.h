/* Loads a scenario from text, for the tests of the loader. */
#pragma once

#include <setjmp.h>
#include <stdarg.h>
#include <stddef.h>
#include <stdint.h>

#include <cmocka.h>

#include "common/scenario/scenario.h"

/* Scripts start on line 1 with `throng`, a function `f` and a list `tasks` at hand. */
#define PRELUDE "local throng = require 'throng'; local function f() end; local tasks = { f }; "
#define ONE_CLASS "throng.user { name = 'a', tasks = tasks }; "
#define LIST(...) ((const char *const[]){__VA_ARGS__, NULL})

typedef struct {
    const char *script;
    const char *const *options; /* "name=value" */
    const char *const *files;   /* name, content, name, content, ... */
    uint64_t stream;
} source_t;

typedef struct {
    bundle_t *bundle;
    settings_t *settings;
    scenario_t *scenario;
    GError *error;
} loaded_t;

static loaded_t loaded;

static inline int unload(void **state)
{
    (void)state;
    scenario_destroy(&loaded.scenario);
    settings_destroy(&loaded.settings);
    bundle_destroy(&loaded.bundle);
    g_clear_error(&loaded.error);
    return 0;
}

static inline void add_text(bundle_t *bundle, const char *name, const char *text)
{
    g_autoptr(GBytes) content = g_bytes_new(text, strlen(text));
    assert_true(bundle_add(bundle, name, content, NULL));
}

/* Replaces `loaded`. */
static inline void try_source(source_t source)
{
    unload(NULL);
    loaded.bundle = bundle_new();
    g_autofree char *script = g_strconcat(PRELUDE, source.script, NULL);
    add_text(loaded.bundle, "test.lua", script);
    for (const char *const *file = source.files; file && *file; file += 2)
        add_text(loaded.bundle, file[0], file[1]);
    loaded.settings = settings_new();
    assert_true(settings_apply(loaded.settings, (char *const *)source.options, NULL));
    loaded.scenario = scenario_load(loaded.bundle, loaded.settings, source.stream, &loaded.error);
}

static inline const plan_t *load_source(source_t source)
{
    try_source(source);
    assert_string_equal(loaded.error ? loaded.error->message : "", "");
    return scenario_plan(loaded.scenario);
}

static inline void assert_contains(const char *text, const char *part)
{
    if (!strstr(text, part))
        assert_string_equal(text, part);
}

static inline void refuse_source(const char *expected, source_t source)
{
    try_source(source);
    assert_contains(loaded.error ? loaded.error->message : "it loaded", expected);
    assert_null(loaded.scenario);
}

#define LOAD(...) load_source((source_t){.script = __VA_ARGS__})
#define REFUSE(expected, ...) refuse_source(expected, (source_t){.script = __VA_ARGS__})
