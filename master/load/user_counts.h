/* How many users are running, now and at the peak, from the workers' reports of each start and end.
 */
#pragma once

#include <stdbool.h>
#include <stddef.h>

#include "common/base/clock.h"

typedef struct census census_t;

census_t *census_new(size_t class_count, size_t group_count);
void census_destroy(census_t **self);

/* `change` is 1 or -1. Fails on the end of a user that never started. */
bool census_count(census_t *self, usec_t at, uint32_t member, uint32_t group, uint32_t class_index,
                  int change);

/* Ends all users of a member that is gone. */
void census_write_off(census_t *self, usec_t at, uint32_t member);

/* The latest that is known. */
int64_t census_of_class(const census_t *self, size_t class_index);
int64_t census_of_group(const census_t *self, size_t group);
int64_t census_of_member(const census_t *self, uint32_t member, size_t class_index);
usec_t census_last_change(const census_t *self);

/* Everything before `until` has been reported. Returns how many users ran just then. Reports from
 * different workers are put in order of time first, so the peak is one that really was. */
int64_t census_settle(census_t *self, usec_t until);

/* Each class's count at the peak, as far as it is settled. */
const int64_t *census_peak(const census_t *self);
