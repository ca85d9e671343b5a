/* How many users are running, now and at the peak, from the workers' reports. */
#pragma once

#include <stdbool.h>
#include <stddef.h>

#include "common/base/clock.h"

typedef struct user_counts user_counts_t;

user_counts_t *user_counts_new(size_t class_count, size_t group_count);
void user_counts_destroy(user_counts_t **self);

/* `change` is 1 or -1. Fails on the end of a user that never started. */
bool user_counts_count(user_counts_t *self, usec_t at, uint32_t member, uint32_t group,
                       uint32_t class_index, int change);

/* Ends all users of a member that is gone. */
void user_counts_write_off(user_counts_t *self, usec_t at, uint32_t member);

/* The latest that is known. */
int64_t user_counts_of_class(const user_counts_t *self, size_t class_index);
int64_t user_counts_of_group(const user_counts_t *self, size_t group);
int64_t user_counts_of_member(const user_counts_t *self, uint32_t member, size_t class_index);
usec_t user_counts_last_change(const user_counts_t *self);

/* The most that ran at once in the second of a recent time, in a group or with -1 in all. */
int64_t user_counts_around(const user_counts_t *self, int64_t group, usec_t at);

/* Everything before `until` has been reported. Returns how many users ran just then. Reports from
 * different workers are put in order of time first, so the peak is one that really was. */
int64_t user_counts_settle(user_counts_t *self, usec_t until);

/* Only the time from `at` on counts towards the peak. */
void user_counts_restart_peak(user_counts_t *self, usec_t at);

/* Each class's count at the peak, as far as it is settled. */
const int64_t *user_counts_peak(const user_counts_t *self);
