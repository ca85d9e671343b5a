/* Gives the simulated master its commands, and reads its answers. */
#pragma once

#include "tests/support/test.h"

#include "tests/simulation/world.h"

static inline void keep(void *context, json_t *answer, const char *error)
{
    (void)error;
    *(json_t **)context = json_incref(answer);
}

static inline void ignore(void *context, json_t *answer, const char *error)
{
    (void)context, (void)answer, (void)error;
}

static inline json_t *ask(const char *verb)
{
    json_t *answer = NULL;
    master_command(world.master, verb, (char *[]){"brief", NULL}, NULL, keep, &answer);
    return answer;
}

static inline int64_t number_at(const json_t *object, const char *table, const char *key)
{
    return json_integer_value(json_object_get(json_object_get(object, table), key));
}

static inline bool has_text(const json_t *object, const char *key, const char *text)
{
    return g_strcmp0(json_string_value(json_object_get(object, key)), text) == 0;
}

static inline size_t count_with(const json_t *list, const char *key, const char *text)
{
    size_t count = 0;
    for (size_t i = 0; i < json_array_size(list); i++)
        count += has_text(json_array_get(list, i), key, text);
    return count;
}

static inline void add_file(bundle_t *bundle, const char *name, char *text)
{
    g_autoptr(GBytes) content = g_bytes_new_take(text, strlen(text));
    assert_true(bundle_add(bundle, name, content, NULL));
}

/* The cmocka groups of episodes.c and shortfall.c. */
int run_episodes(void);
int run_shortfalls(void);
