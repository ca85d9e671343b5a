/* The keys of an object in sorted order. The objects of one value mostly share a few shapes, so
 * each is sorted and escaped once. */
#pragma once

#include <stdint.h>

#include "common/base/view.h"

enum { JSON_SHAPE_BITS = 5 };

typedef struct {
    view_t key;
    uint64_t rank;           /* some of its bytes, as a number that sorts like them */
    uint32_t position;       /* among the keys as they were given */
    uint32_t offset, length; /* of its text in the output, once it has been written */
} json_member_t;

typedef struct {
    size_t count, place;
    json_member_t members[];
} json_shape_t;

/* Starts as zeros. */
typedef struct {
    json_shape_t *idle[1 << JSON_SHAPE_BITS];
} json_shapes_t;

/* The keys are Lua's strings, which are told apart by their addresses, so they must outlive `self`.
 * The shape is the caller's until it is given back. */
json_shape_t *json_shapes_take(json_shapes_t *self, const view_t *keys, size_t count);
void json_shapes_give_back(json_shapes_t *self, json_shape_t *shape);

void json_shapes_clear(json_shapes_t *self);
