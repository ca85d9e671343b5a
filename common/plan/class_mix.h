/* The order in which a group's classes fill its seats. Any first N of the sequence follow the
 * weights, so growing and shrinking keep them, and the number of workers plays no part. */
#pragma once

#include <stddef.h>
#include <stdint.h>

typedef struct class_mix class_mix_t;

typedef struct {
    double weight;
    int64_t fixed_count; /* above 0: filled before the weighted classes, and the weight is unused */
} class_mix_share_t;

#define CLASS_MIX_END UINT32_MAX

class_mix_t *class_mix_new(const class_mix_share_t *shares, size_t count);
void class_mix_destroy(class_mix_t **self);

/* The index of the next seat's share, or CLASS_MIX_END once only fixed counts exist and all are
 * met. After any number of calls, each weighted count is less than one from its exact proportion.
 */
uint32_t class_mix_next(class_mix_t *self);
