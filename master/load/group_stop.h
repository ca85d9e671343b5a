/* The order to stop a group, and the members that have yet to answer it. */
#pragma once

#include "master/workers/members.h"

typedef struct stoppage stoppage_t;

/* Orders every member on duty to end the group's users by the deadline, which may be NEVER. */
stoppage_t *stoppage_new(const crew_t *crew, uint32_t group, usec_t deadline);
void stoppage_destroy(stoppage_t **self);

/* Orders it again, if this deadline is the earlier. */
void stoppage_hasten(stoppage_t *self, usec_t deadline);

/* The member has stopped or is gone. Fails if it was not awaited. */
bool stoppage_tick_off(stoppage_t *self, const member_t *member);
bool stoppage_is_complete(const stoppage_t *self);

/* A member that is still awaited though the deadline was before `at`, or NULL. */
member_t *stoppage_overdue(const stoppage_t *self, usec_t at);
