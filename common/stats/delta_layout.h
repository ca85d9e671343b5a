/* The fields of each section's records, in the order in which they travel. Private to the delta. */
#pragma once

#include "common/stats/delta.h"

#define MAX_COUNT (UINT64_C(1) << 53)

typedef enum { END, COUNT, STATUS, TIME, AMOUNT, TEXT, BYTES, KIND, HISTOGRAM } field_type_t;

typedef struct {
    field_type_t type;
    size_t offset;
    const char *name;
} delta_field_t;

typedef struct {
    const char *key;
    const delta_field_t *fields;
    guint record_size;
} delta_layout_t;

extern const delta_layout_t delta_layouts[DELTA_SECTIONS];
