/* A small seeded generator (SplitMix64) that can be copied by value. Not for secrets. */
#pragma once

#include <stdint.h>

typedef struct {
    uint64_t state;
} rng_t;

static inline uint64_t rng_next(rng_t *self)
{
    uint64_t bits = self->state += UINT64_C(0x9e3779b97f4a7c15);
    bits = (bits ^ (bits >> 30)) * UINT64_C(0xbf58476d1ce4e5b9);
    bits = (bits ^ (bits >> 27)) * UINT64_C(0x94d049bb133111eb);
    return bits ^ (bits >> 31);
}

/* Different streams of one seed are unrelated. */
static inline rng_t rng_seeded(uint64_t seed, uint64_t stream)
{
    rng_t mixer = {seed};
    mixer.state = rng_next(&mixer) ^ stream;
    return (rng_t){rng_next(&mixer)};
}

/* In [0, 1). */
static inline double rng_uniform(rng_t *self)
{
    return (double)(rng_next(self) >> 11) * 0x1p-53;
}

static inline uint64_t rng_below(rng_t *self, uint64_t bound)
{
    return rng_next(self) % bound;
}
