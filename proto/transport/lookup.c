#include "proto/transport/lookup.h"

#include <netdb.h>
#include <stdatomic.h>

#include "common/base/log.h"
#include "common/io/thread.h"

#define PATIENCE SECOND
#define CHECK_EVERY (5 * MILLISECOND)

/* Shared with the thread, which may outlive the lookup. */
typedef struct {
    address_t name;
    GArray *found; /* address_t */
    int failure;
    atomic_bool done;
} query_t;

struct lookup {
    address_t name;
    query_t *query;
    GArray *addresses; /* NULL until the first query ends */
    guint next;
    usec_t due;
    bool warned;
};

static void query_clear(void *query)
{
    g_array_unref(((query_t *)query)->found);
}

/* IPv4 comes first, because a master that is bound to a name listens there. */
static int resolve(const address_t *name, int flags, GArray *found)
{
    struct addrinfo hints = {.ai_socktype = SOCK_STREAM, .ai_flags = flags}, *places;
    int failure = getaddrinfo(name->host, NULL, &hints, &places);
    if (failure)
        return failure;
    guint ipv4_count = 0;
    for (const struct addrinfo *place = places; place; place = place->ai_next) {
        address_t address = {.port = name->port};
        getnameinfo(place->ai_addr, place->ai_addrlen, address.host, sizeof address.host, NULL, 0,
                    NI_NUMERICHOST);
        guint index = place->ai_family == AF_INET ? ipv4_count++ : found->len;
        g_array_insert_val(found, index, address);
    }
    freeaddrinfo(places);
    return 0;
}

static void *run_query(void *context)
{
    query_t *query = context;
    query->failure = resolve(&query->name, 0, query->found);
    query->done = true;
    g_atomic_rc_box_release_full(query, query_clear);
    return NULL;
}

static void start_query(lookup_t *self)
{
    query_t *query = self->query = g_atomic_rc_box_new0(query_t);
    query->name = self->name;
    query->found = g_array_new(FALSE, FALSE, sizeof(address_t));
    query->done = resolve(&self->name, AI_NUMERICHOST, query->found) == 0;
    if (!query->done)
        g_thread_unref(thread_start("lookup", run_query, g_atomic_rc_box_acquire(query)));
}

/* A name that can no longer be found keeps the addresses that it had. */
static void finish_query(lookup_t *self)
{
    query_t *query = g_steal_pointer(&self->query);
    if (query->failure && !self->warned)
        log_warning("cannot find the address of %s: %s", self->name.host,
                    gai_strerror(query->failure));
    self->warned = query->failure != 0;
    if (!query->failure || !self->addresses) {
        g_clear_pointer(&self->addresses, g_array_unref);
        self->addresses = g_array_ref(query->found);
    }
    self->next = 0;
    g_atomic_rc_box_release_full(query, query_clear);
}

lookup_t *lookup_new(const address_t *name)
{
    lookup_t *self = g_new0(lookup_t, 1);
    self->name = *name;
    start_query(self);
    return self;
}

void lookup_destroy(lookup_t **self)
{
    if (!*self)
        return;
    if ((*self)->query)
        g_atomic_rc_box_release_full((*self)->query, query_clear);
    g_clear_pointer(&(*self)->addresses, g_array_unref);
    g_clear_pointer(self, g_free);
}

const address_t *lookup_next(lookup_t *self, usec_t now)
{
    if (now < self->due)
        return NULL;
    if (!self->query && self->next == self->addresses->len)
        start_query(self);
    if (self->query && self->query->done)
        finish_query(self);
    self->due = now + (self->query ? CHECK_EVERY : PATIENCE);
    if (self->query || self->addresses->len == 0)
        return NULL;
    return &g_array_index(self->addresses, address_t, self->next++);
}

usec_t lookup_due(const lookup_t *self)
{
    return self->due;
}

void lookup_stay_until(lookup_t *self, usec_t until)
{
    self->due = MAX(self->due, until);
}

bool lookup_is_pending(const lookup_t *self)
{
    return !self->addresses;
}
