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
    worker_entry_t *worker; /* NULL once the registry has forgotten it */
    int64_t closed_seconds; /* it has reported all seconds before this one */
    int64_t *iterations;    /* finished in each group, as last reported */
} member_t;

typedef struct {
    int64_t run;
    size_t group_count;
    GPtrArray *list;    /* of member_t, by number */
    GHashTable *latest; /* worker_entry_t -> its latest member_t */
} members_t;

void members_init(members_t *self, int64_t run, size_t group_count);
void members_clear(members_t *self);

member_t *members_add(members_t *self, worker_entry_t *worker);

/* The member that the worker is or last was, or NULL. */
member_t *members_find(const members_t *self, const worker_entry_t *worker);
void members_forget(members_t *self, const worker_entry_t *worker);

size_t members_count(const members_t *self, member_state_t state);

/* A member only ever moves down the list of states. */
void member_set_state(member_t *member, member_state_t state);

/* Takes over the order. */
void members_send(const members_t *self, const member_t *member, message_t *order);

/* Those that are gone included. */
static inline guint members_total(const members_t *self)
{
    return self->list->len;
}

static inline member_t *members_at(const members_t *self, size_t number)
{
    return self->list->pdata[number];
}

/* Whether it has the scenario, and may have users. */
static inline bool member_is_active(const member_t *member)
{
    return member->state == MEMBER_WORKING || member->state == MEMBER_LEAVING;
}
