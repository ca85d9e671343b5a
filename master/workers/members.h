/* The workers of one run. A worker that comes back after it was lost is a new member. */
#pragma once

#include "master/workers/registry.h"

typedef enum {
    MEMBER_PREPARING, /* it is loading the scenario */
    MEMBER_WORKING,
    MEMBER_LEAVING, /* it is draining, and takes no more users */
    MEMBER_GONE,    /* it sends no load, though its last results may yet arrive */
} member_state_t;

typedef struct {
    uint32_t number;
    member_state_t state;
    char *id;
    peer_t *peer;           /* NULL once the registry has forgotten it */
    int64_t closed_seconds; /* it has reported all seconds before this one */
    int64_t *iterations;    /* finished in each group, as last reported */
} member_t;

typedef struct {
    int64_t run;
    size_t group_count;
    GPtrArray *members; /* by number */
    GHashTable *latest; /* peer_t -> its latest member_t */
} crew_t;

void crew_init(crew_t *self, int64_t run, size_t group_count);
void crew_clear(crew_t *self);

member_t *crew_add(crew_t *self, peer_t *peer);

/* The member that the worker is or last was, or NULL. */
member_t *crew_find(const crew_t *self, const peer_t *peer);
void crew_forget(crew_t *self, const peer_t *peer);

size_t crew_count(const crew_t *self, member_state_t state);

/* Takes over the order. */
void crew_send(const crew_t *self, const member_t *member, message_t *order);

static inline member_t *crew_member(const crew_t *self, size_t number)
{
    return self->members->pdata[number];
}

/* Whether it has the scenario, and may have users. */
static inline bool member_is_on_duty(const member_t *member)
{
    return member->state == MEMBER_WORKING || member->state == MEMBER_LEAVING;
}
