/* Which worker each seat of a group belongs to. Seats are filled in order, so the first N are the
 * running users, and every such prefix is spread as evenly as it can be. */
#pragma once

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

#define SPLIT_NOBODY UINT32_MAX

typedef struct {
    uint32_t *owners;        /* for each seat: a worker, or SPLIT_NOBODY */
    const uint32_t *classes; /* for each seat: a class, or SPLIT_NOBODY if it is out of use */
    size_t seat_count, class_count;
    const bool *available; /* for each worker; at least one is */
    size_t worker_count;
} split_t;

/* Deals out the seats from `from` on: one to each worker in turn, starting with those that have
 * fewest, and mixing the classes on each. */
void split_deal(const split_t *self, size_t from);

/* Makes the shares of the first `target` seats even to within one. Of the first `running`, it
 * moves as few as it can. All later seats are dealt afresh. */
void split_rebalance(const split_t *self, size_t running, size_t target);
