/* One whole request. It never changes, and is shared by the lists that it is in. */
#pragma once

#include <jansson.h>

#include "common/stats/delta.h"

typedef struct {
    delta_sample_t sample;
    view_t worker;
    char texts[];
} example_t;

example_t *example_new(const delta_sample_t *sample, const char *worker);
example_t *example_ref(example_t *self);

/* A list that unrefs what is removed from it. */
GPtrArray *example_list_new(void);

/* About the length of its JSON. */
size_t example_size(const example_t *self);

json_t *example_json(const example_t *self, usec_t started_utc);
