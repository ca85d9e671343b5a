/* Numbered tickets that the cluster uses once each: a group's iterations, or a file's rows. Workers
 * lease them in batches. When the pool runs dry, unused ones are recalled and the last few go only
 * to users that are waiting, so that none is left over. */
#pragma once

#include "master/workers/members.h"

typedef struct ticket_pool ticket_pool_t;

ticket_pool_t *ticket_pool_new(const members_t *members, int64_t number, int64_t tickets);
void ticket_pool_destroy(ticket_pool_t **self);

void ticket_pool_request(ticket_pool_t *self, const member_t *member, int64_t count);

/* Fails if these cannot be the member's tickets. */
bool ticket_pool_take_back(ticket_pool_t *self, const member_t *member,
                           const message_lease_return_t *returned);

/* The member is gone. Of what it leased, all beyond `used` is issued again under new numbers. Pass
 * INT64_MAX where a ticket that may have been used must never be used again. */
void ticket_pool_write_off(ticket_pool_t *self, const member_t *member, int64_t used);

/* Whether every ticket has been used. */
bool ticket_pool_is_exhausted(const ticket_pool_t *self);
