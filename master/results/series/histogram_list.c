#include "master/results/series/histogram_list.h"

struct histogram_list {
    gatomicrefcount references;
    histogram_list_t *rest;
    size_t bytes, added_bytes; /* with those of the rest */
    packed_histogram_t packed;
    char buckets[];
};

histogram_list_t *histogram_list_prepend(histogram_list_t *rest, const packed_histogram_t *packed)
{
    if (packed->count == 0)
        return rest;
    size_t size = sizeof(histogram_list_t) + packed->buckets.length;
    histogram_list_t *self = g_malloc(size);
    *self = (histogram_list_t){.rest = rest,
                               .bytes = histogram_list_bytes(rest) + size,
                               .added_bytes = rest ? rest->added_bytes + size : 0,
                               .packed = *packed};
    g_atomic_ref_count_init(&self->references);
    self->packed.buckets.data = memcpy(self->buckets, packed->buckets.data, packed->buckets.length);
    return self;
}

histogram_list_t *histogram_list_of(const histogram_t *histogram)
{
    packed_histogram_t packed = histogram_pack(histogram);
    histogram_list_t *self = histogram_list_prepend(NULL, &packed);
    packed_histogram_clear(&packed);
    return self;
}

histogram_list_t *histogram_list_ref(histogram_list_t *self)
{
    if (self)
        g_atomic_ref_count_inc(&self->references);
    return self;
}

void histogram_list_unref(histogram_list_t *self)
{
    while (self && g_atomic_ref_count_dec(&self->references)) {
        histogram_list_t *rest = self->rest;
        g_free(self);
        self = rest;
    }
}

void histogram_list_sum(const histogram_list_t *self, histogram_t *sum)
{
    for (; self; self = self->rest)
        histogram_add(sum, &self->packed);
}

size_t histogram_list_bytes(const histogram_list_t *self)
{
    return self ? self->bytes : 0;
}

size_t histogram_list_added_bytes(const histogram_list_t *self)
{
    return self ? self->added_bytes : 0;
}
