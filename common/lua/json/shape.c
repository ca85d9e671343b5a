#include "common/lua/json/shape.h"

#include "common/lua/json/block.h"

enum { FEW_KEYS = 24 };

static inline int compare_members(const void *left, const void *right)
{
    const json_member_t *a = left;
    const json_member_t *b = right;
    if (G_LIKELY(a->rank != b->rank))
        return a->rank < b->rank ? -1 : 1;
    int order = memcmp(a->key.data, b->key.data, MIN(a->key.length, b->key.length));
    return order != 0 ? order : (a->key.length > b->key.length) - (a->key.length < b->key.length);
}

static void sort_members(json_member_t *members, size_t count)
{
    if (count > FEW_KEYS) {
        qsort(members, count, sizeof *members, compare_members);
        return;
    }
    for (size_t i = 1; i < count; i++) {
        json_member_t member = members[i];
        size_t at = i;
        for (; at > 0 && compare_members(&member, &members[at - 1]) < 0; at--)
            members[at] = members[at - 1];
        members[at] = member;
    }
}

/* The bytes that all keys start with, as in "user:1" and "user:2", say nothing of their order. */
static size_t shared_length(const view_t *keys, size_t count)
{
    size_t shared = count > 1 ? keys[0].length : 0;
    for (size_t i = 1; i < count && shared > 0; i++) {
        size_t same = 0;
        while (same < MIN(shared, keys[i].length) && keys[i].data[same] == keys[0].data[same])
            same++;
        shared = same;
    }
    return shared;
}

static json_shape_t *shape_new(const view_t *keys, size_t count, size_t place)
{
    json_shape_t *shape = g_malloc(sizeof *shape + count * sizeof *shape->members);
    *shape = (json_shape_t){count, place};
    size_t shared = shared_length(keys, count);
    for (size_t i = 0; i < count; i++) {
        uint64_t word = json_word_load(keys[i].data + shared, keys[i].length - shared);
        shape->members[i] =
            (json_member_t){keys[i], .rank = GUINT64_SWAP_LE_BE(word), .position = (uint32_t)i};
    }
    sort_members(shape->members, count);
    return shape;
}

static bool shape_fits(const json_shape_t *shape, const view_t *keys, size_t count)
{
    bool fits = shape && shape->count == count;
    for (size_t i = 0; fits && i < count; i++)
        fits = shape->members[i].key.data == keys[shape->members[i].position].data;
    return fits;
}

json_shape_t *json_shapes_take(json_shapes_t *self, const view_t *keys, size_t count)
{
    uint64_t hash = 0;
    for (size_t i = 0; i < count; i++)
        hash = hash * 5 + (uintptr_t)keys[i].data;
    size_t place = hash * 0x9e3779b97f4a7c15 >> (64 - JSON_SHAPE_BITS);
    return shape_fits(self->idle[place], keys, count) ? g_steal_pointer(&self->idle[place])
                                                      : shape_new(keys, count, place);
}

void json_shapes_give_back(json_shapes_t *self, json_shape_t *shape)
{
    g_clear_pointer(&self->idle[shape->place], g_free);
    self->idle[shape->place] = shape;
}

void json_shapes_clear(json_shapes_t *self)
{
    for (size_t i = 0; i < G_N_ELEMENTS(self->idle); i++)
        g_clear_pointer(&self->idle[i], g_free);
}
