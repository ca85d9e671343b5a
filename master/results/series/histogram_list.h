/* A sum of histograms that stays packed: adding to it costs only a copy of what is added. A list
 * never changes, so threads can share it. NULL is the empty list. */
#pragma once

#include "common/stats/histogram.h"

typedef struct histogram_list histogram_list_t;

/* Takes over `rest`. */
histogram_list_t *histogram_list_prepend(histogram_list_t *rest, const packed_histogram_t *packed);
histogram_list_t *histogram_list_of(const histogram_t *histogram);

histogram_list_t *histogram_list_ref(histogram_list_t *self);
void histogram_list_unref(histogram_list_t *self);

void histogram_list_sum(const histogram_list_t *self, histogram_t *sum);

size_t histogram_list_bytes(const histogram_list_t *self);

/* The bytes of all but its oldest histogram, most of which packing the sum would save. */
size_t histogram_list_added_bytes(const histogram_list_t *self);
