#include "worker/net/resolver.h"

#include <arpa/inet.h>
#include <errno.h>
#include <sys/eventfd.h>
#include <unistd.h>

#define FAILURE_LIFETIME SECOND

enum { MAX_THREADS = 8, FEW_NAMES = 1024 };

/* Where the threads leave answers. It lasts until the resolver and every question let go. */
typedef struct {
    net_name_service_fn *service;
    GAsyncQueue *answers;
    int event_fd;
    int abandoned;
} answer_queue_t;

typedef struct {
    char *host;
    answer_queue_t *outbox;
    net_addresses_t *addresses;
} question_t;

typedef struct {
    net_addresses_t *addresses; /* NULL while it is being looked up */
    usec_t expires_at;
    GQueue lookups;
} name_t;

struct resolver {
    loop_t *loop;
    loop_watch_t watch;
    usec_t lifetime;
    GHashTable *names; /* host -> name_t */
    unsigned prune_at;
    GThreadPool *threads;
    answer_queue_t *outbox;
};

bool net_is_shortage(int error)
{
    return error == EMFILE || error == ENFILE || error == EADDRNOTAVAIL || error == EADDRINUSE ||
           error == ENOBUFS || error == ENOMEM || error == ENOSPC;
}

static net_addresses_t *addresses_new(size_t room)
{
    return g_rc_box_alloc0(sizeof(net_addresses_t) + room * sizeof(net_address_t));
}

static bool parse_address(const char *text, net_address_t *address)
{
    size_t length = strlen(text);
    bool bracketed = text[0] == '[' && text[length - 1] == ']';
    g_autofree char *bare = bracketed ? g_strndup(text + 1, length - 2) : g_strdup(text);
    if (strchr(bare, ':')) {
        struct addrinfo *found = NULL; /* inet_pton knows no zones */
        struct addrinfo hints = {.ai_family = AF_INET6, .ai_flags = AI_NUMERICHOST};
        if (getaddrinfo(bare, NULL, &hints, &found) != 0)
            return false;
        memcpy(address, found->ai_addr, found->ai_addrlen);
        freeaddrinfo(found);
        return true;
    }
    address->v4.sin_family = AF_INET;
    return inet_pton(AF_INET, bare, &address->v4.sin_addr) == 1;
}

net_addresses_t *net_addresses_parse(char *const *texts, GError **error)
{
    net_addresses_t *self = addresses_new(g_strv_length((char **)texts));
    for (; *texts; texts++) {
        if (!parse_address(*texts, &self->items[self->count++])) {
            error_set(error, "\"%s\" is not an IP address%s", *texts,
                      strchr(*texts, '%') ? " in a zone of this machine" : "");
            g_rc_box_release(self);
            return NULL;
        }
    }
    return self;
}

/* Connecting a datagram socket asks the routing table, and sends nothing. */
static bool has_route(const struct addrinfo *info)
{
    int fd = socket(info->ai_family, SOCK_DGRAM | SOCK_CLOEXEC, 0);
    if (fd < 0)
        return errno != EAFNOSUPPORT;
    bool routed = connect(fd, info->ai_addr, info->ai_addrlen) == 0;
    close(fd);
    return routed;
}

net_addresses_t *net_system_name_service(const char *host)
{
    struct addrinfo *found = NULL;
    errno = 0;
    int error = getaddrinfo(host, NULL, &(struct addrinfo){.ai_socktype = SOCK_STREAM}, &found);
    int cause = errno;
    size_t count = 0;
    for (const struct addrinfo *info = found; info; info = info->ai_next)
        count++;
    net_addresses_t *self = addresses_new(count);
    self->error = error;
    self->shortage = error && (cause == EMFILE || cause == ENFILE || cause == ENOMEM) ? cause : 0;
    /* The best come first, so the first is kept even with no route: connecting then says why. */
    for (const struct addrinfo *info = found; info; info = info->ai_next)
        if (info == found || has_route(info))
            memcpy(&self->items[self->count++], info->ai_addr, info->ai_addrlen);
    if (found)
        freeaddrinfo(found);
    return self;
}

static void question_free(void *question)
{
    question_t *self = question;
    g_clear_pointer(&self->addresses, g_rc_box_release);
    g_free(self->host);
    g_free(self);
}

static void answer_queue_clear(void *outbox)
{
    answer_queue_t *self = outbox;
    g_async_queue_unref(self->answers);
    if (self->event_fd >= 0)
        close(self->event_fd);
}

static void answer_on_thread(void *data, G_GNUC_UNUSED void *unused)
{
    question_t *question = data;
    answer_queue_t *outbox = question->outbox;
    if (!g_atomic_int_get(&outbox->abandoned))
        question->addresses = outbox->service(question->host);
    g_async_queue_push(outbox->answers, question);
    eventfd_write(outbox->event_fd, 1);
    g_atomic_rc_box_release_full(outbox, answer_queue_clear);
}

static void settle(resolver_t *self, name_t *name, net_addresses_t *addresses)
{
    name->addresses = addresses;
    name->expires_at = NEVER; /* not to be pruned while its lookups are told */
    while (name->lookups.head) {
        net_lookup_t *lookup = name->lookups.head->data;
        net_lookup_cancel(lookup);
        lookup->found(lookup, addresses);
    }
    name->expires_at = loop_now(self->loop) +
                       (addresses->count ? self->lifetime : MIN(self->lifetime, FAILURE_LIFETIME));
}

static void on_answers(loop_watch_t *watch, G_GNUC_UNUSED uint32_t events)
{
    resolver_t *self = LOOP_OWNER(watch, resolver_t, watch);
    eventfd_t signals = 0;
    eventfd_read(self->outbox->event_fd, &signals);
    for (question_t *question; (question = g_async_queue_try_pop(self->outbox->answers));) {
        settle(self, g_hash_table_lookup(self->names, question->host),
               g_steal_pointer(&question->addresses));
        question_free(question);
    }
}

/* The event_fd is hung when the first name needs it. Returns 0 or an errno value. */
static int open_event_fd(resolver_t *self)
{
    if (self->outbox->event_fd >= 0)
        return 0;
    int event_fd = eventfd(0, EFD_NONBLOCK | EFD_CLOEXEC);
    if (event_fd < 0)
        return errno;
    int error = loop_watch(self->loop, &self->watch, event_fd, EPOLLIN);
    if (error)
        close(event_fd);
    else
        self->outbox->event_fd = event_fd;
    return error;
}

static void ask(resolver_t *self, const char *host, name_t *name)
{
    net_addresses_t *known = net_addresses_parse((char *[]){(char *)host, NULL}, NULL);
    int error = known ? 0 : open_event_fd(self);
    if (error) {
        known = addresses_new(0);
        known->shortage = error;
    }
    if (known) {
        settle(self, name, known);
        return;
    }
    question_t *question = g_new0(question_t, 1);
    question->host = g_strdup(host);
    question->outbox = g_atomic_rc_box_acquire(self->outbox);
    g_thread_pool_push(self->threads, question, NULL);
}

static void name_free(void *name)
{
    g_clear_pointer(&((name_t *)name)->addresses, g_rc_box_release);
    g_free(name);
}

static gboolean has_expired(G_GNUC_UNUSED void *host, void *name, void *now)
{
    return ((name_t *)name)->addresses && ((name_t *)name)->expires_at <= *(usec_t *)now;
}

static name_t *add_name(resolver_t *self, const char *host, usec_t now)
{
    if (g_hash_table_size(self->names) >= self->prune_at) {
        g_hash_table_foreach_remove(self->names, has_expired, &now);
        self->prune_at = FEW_NAMES + 2 * g_hash_table_size(self->names);
    }
    name_t *name = g_new0(name_t, 1);
    g_hash_table_replace(self->names, g_strdup(host), name);
    return name;
}

void resolver_find(resolver_t *self, const char *host, net_lookup_t *lookup)
{
    usec_t now = loop_now(self->loop);
    name_t *name = g_hash_table_lookup(self->names, host);
    bool unknown = !name || has_expired(NULL, name, &now);
    if (unknown)
        name = add_name(self, host, now);
    if (name->addresses) {
        lookup->found(lookup, name->addresses);
        return;
    }
    lookup->queue = &name->lookups;
    lookup->link.data = lookup;
    g_queue_push_tail_link(lookup->queue, &lookup->link);
    if (unknown)
        ask(self, host, name);
}

void net_lookup_cancel(net_lookup_t *lookup)
{
    if (lookup->queue)
        g_queue_unlink(g_steal_pointer(&lookup->queue), &lookup->link);
}

resolver_t *resolver_new(loop_t *loop, net_name_service_fn *service, usec_t lifetime)
{
    resolver_t *self = g_new0(resolver_t, 1);
    self->loop = loop;
    self->watch.ready = on_answers;
    self->lifetime = lifetime;
    self->names = g_hash_table_new_full(g_str_hash, g_str_equal, g_free, name_free);
    self->threads = g_thread_pool_new(answer_on_thread, NULL, MAX_THREADS, FALSE, NULL);
    self->outbox = g_atomic_rc_box_new(answer_queue_t);
    *self->outbox =
        (answer_queue_t){service, g_async_queue_new_full(question_free), .event_fd = -1};
    return self;
}

void resolver_destroy(resolver_t **self)
{
    resolver_t *resolver = g_steal_pointer(self);
    if (!resolver)
        return;
    g_atomic_int_set(&resolver->outbox->abandoned, 1);
    g_thread_pool_free(resolver->threads, FALSE, FALSE);
    if (resolver->outbox->event_fd >= 0)
        loop_unwatch(resolver->loop, &resolver->watch, resolver->outbox->event_fd);
    g_atomic_rc_box_release_full(resolver->outbox, answer_queue_clear);
    g_hash_table_destroy(resolver->names);
    g_free(resolver);
}
