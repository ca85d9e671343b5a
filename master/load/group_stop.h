/* The order to stop a group, and the members that have yet to answer it. */
#pragma once

#include "master/workers/members.h"

typedef struct group_stop group_stop_t;

/* Orders every active member to end the group's users by the deadline, which may be NEVER. */
group_stop_t *group_stop_new(const members_t *members, uint32_t group, usec_t deadline);
void group_stop_destroy(group_stop_t **self);

/* Orders it again, if this deadline is the earlier. */
void group_stop_hasten(group_stop_t *self, usec_t deadline);

/* The member has stopped or is gone. Fails if it was not awaited. */
bool group_stop_ack(group_stop_t *self, const member_t *member);
bool group_stop_is_complete(const group_stop_t *self);

/* A member that is still awaited though the deadline was before `at`, or NULL. */
member_t *group_stop_overdue(const group_stop_t *self, usec_t at);
