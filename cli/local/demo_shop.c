#include "cli/local/demo_shop.h"

#include <errno.h>
#include <microhttpd.h>
#include <netdb.h>
#include <signal.h>
#include <stdatomic.h>
#include <stdlib.h>
#include <unistd.h>

enum { LISTED_ITEMS = 10, MAX_CONNECTIONS = 50000 };

struct demo_shop {
    struct MHD_Daemon *daemon;
    char *url;
    _Atomic int64_t count;
};

typedef struct {
    int64_t serial; /* unique to the request */
    int64_t id;     /* the number in its path */
    GString *body;
} visit_t;

static void append_item(GString *body, int64_t id)
{
    g_string_append_printf(body,
                           "{\"id\":%" G_GINT64_FORMAT ",\"name\":\"Item %" G_GINT64_FORMAT
                           "\",\"price\":%d.99}",
                           id, id, (int)(id % 50) + 4);
}

static void show_home(const visit_t *visit)
{
    g_string_append(visit->body, "<!doctype html><title>Throng demo shop</title>"
                                 "<h1>Throng demo shop</h1><a href=\"/items\">Items</a>");
}

static void list_items(const visit_t *visit)
{
    for (int id = 1; id <= LISTED_ITEMS; id++) {
        g_string_append_c(visit->body, id == 1 ? '[' : ',');
        append_item(visit->body, id);
    }
    g_string_append_c(visit->body, ']');
}

static void show_item(const visit_t *visit)
{
    append_item(visit->body, visit->id);
}

static void log_in(const visit_t *visit)
{
    g_string_append_printf(visit->body, "{\"token\":\"token-%" G_GINT64_FORMAT "\"}",
                           visit->serial);
}

static void open_cart(const visit_t *visit)
{
    g_string_append_printf(visit->body, "{\"id\":%" G_GINT64_FORMAT "}", visit->serial);
}

static void confirm(const visit_t *visit)
{
    g_string_append(visit->body, "{\"ok\":true}");
}

/* In a path, # stands for a number. */
static const struct route {
    const char *method, *path;
    void (*write)(const visit_t *visit);
} routes[] = {
    {"GET", "/", show_home},         {"GET", "/items", list_items},
    {"GET", "/items/#", show_item},  {"POST", "/login", log_in},
    {"POST", "/carts", open_cart},   {"POST", "/carts/#/items", confirm},
    {"DELETE", "/carts/#", confirm}, {"POST", "/pay", confirm},
    {"POST", "/logout", confirm},
};

static bool path_matches(const char *pattern, const char *path, int64_t *id)
{
    for (; *pattern; pattern++) {
        if (*pattern == '#' && g_ascii_isdigit(*path)) {
            *id = g_ascii_strtoll(path, NULL, 10);
            path += strspn(path, "0123456789");
        } else if (*pattern == '#' || *pattern != *path++) {
            return false;
        }
    }
    return !*path;
}

static const struct route *find_route(const char *method, const char *path, int64_t *id)
{
    method = g_str_equal(method, "HEAD") ? "GET" : method;
    for (size_t i = 0; i < G_N_ELEMENTS(routes); i++) {
        if (g_str_equal(routes[i].method, method) && path_matches(routes[i].path, path, id))
            return &routes[i];
    }
    return NULL;
}

static enum MHD_Result answer(demo_shop_t *self, struct MHD_Connection *connection,
                              const char *method, const char *path)
{
    g_autoptr(GString) body = g_string_new(NULL);
    visit_t visit = {.serial = ++self->count, .body = body};
    const struct route *route = find_route(method, path, &visit.id);
    if (route)
        route->write(&visit);
    else
        g_string_append(body, "{\"error\":\"not found\"}");

    struct MHD_Response *response =
        MHD_create_response_from_buffer(body->len, body->str, MHD_RESPMEM_MUST_COPY);
    MHD_add_response_header(response, "Content-Type",
                            route && route->write == show_home ? "text/html" : "application/json");
    if (route && route->write == log_in) {
        g_autofree char *cookie =
            g_strdup_printf("session=%" G_GINT64_FORMAT "; Path=/; HttpOnly", visit.serial);
        MHD_add_response_header(response, "Set-Cookie", cookie);
    }
    enum MHD_Result queued =
        MHD_queue_response(connection, route ? MHD_HTTP_OK : MHD_HTTP_NOT_FOUND, response);
    MHD_destroy_response(response);
    return queued;
}

/* Called for the headers, for each piece of the body, and once more at its end. */
static enum MHD_Result on_request(void *self, struct MHD_Connection *connection, const char *path,
                                  const char *method, const char *version G_GNUC_UNUSED,
                                  const char *upload G_GNUC_UNUSED, size_t *upload_size,
                                  void **seen)
{
    if (*seen && *upload_size == 0)
        return answer(self, connection, method, path);
    *seen = self;
    *upload_size = 0;
    return MHD_YES;
}

static int listen_at(const struct addrinfo *where)
{
    int listener = socket(where->ai_family, SOCK_STREAM | SOCK_CLOEXEC | SOCK_NONBLOCK, 0);
    if (listener < 0)
        return -1;
    setsockopt(listener, SOL_SOCKET, SO_REUSEADDR, &(int){1}, sizeof(int));
    if (bind(listener, where->ai_addr, where->ai_addrlen) == 0 && listen(listener, SOMAXCONN) == 0)
        return listener;
    int cause = errno;
    close(listener);
    errno = cause;
    return -1;
}

/* Returns the socket or -1, and fills in the port if it was 0. */
static int open_listener(address_t *address, GError **error)
{
    char port[NI_MAXSERV];
    g_snprintf(port, sizeof port, "%d", address->port);
    struct addrinfo *found, hints = {.ai_socktype = SOCK_STREAM};
    int failure = getaddrinfo(address->host, port, &hints, &found);
    int listener = failure ? -1 : listen_at(found);
    if (listener < 0) {
        const char *cause = failure ? gai_strerror(failure) : g_strerror(errno);
        g_autofree char *text = address_text(address);
        error_set(error, "cannot listen on %s: %s", text, cause);
    } else if (getsockname(listener, found->ai_addr, &found->ai_addrlen) == 0 &&
               getnameinfo(found->ai_addr, found->ai_addrlen, NULL, 0, port, sizeof port,
                           NI_NUMERICSERV) == 0) {
        address->port = (int)g_ascii_strtoll(port, NULL, 10);
    }
    if (!failure)
        freeaddrinfo(found);
    return listener;
}

static struct MHD_Daemon *start_daemon(demo_shop_t *self, int listener)
{
    sigset_t all, before;
    sigfillset(&all);
    pthread_sigmask(SIG_SETMASK, &all, &before);
    struct MHD_Daemon *daemon =
        MHD_start_daemon(MHD_USE_EPOLL_INTERNAL_THREAD | MHD_USE_ITC, 0, NULL, NULL, on_request,
                         self, MHD_OPTION_LISTEN_SOCKET, listener, MHD_OPTION_CONNECTION_LIMIT,
                         (unsigned)MAX_CONNECTIONS, MHD_OPTION_END);
    pthread_sigmask(SIG_SETMASK, &before, NULL);
    return daemon;
}

demo_shop_t *demo_shop_new(const address_t *address, GError **error)
{
    address_t bound = *address;
    if (g_str_equal(bound.host, "*"))
        g_strlcpy(bound.host, "0.0.0.0", sizeof bound.host);
    int listener = open_listener(&bound, error);
    if (listener < 0)
        return NULL;
    g_autofree char *authority = address_text(&bound);
    demo_shop_t *self = g_new0(demo_shop_t, 1);
    self->url = g_strconcat("http://", authority, NULL);
    self->daemon = start_daemon(self, listener);
    if (!self->daemon) {
        error_set(error, "cannot start the shop on %s", authority);
        demo_shop_destroy(&self);
    }
    return self;
}

void demo_shop_destroy(demo_shop_t **self)
{
    if (!*self)
        return;
    g_clear_pointer(&(*self)->daemon, MHD_stop_daemon);
    g_free((*self)->url);
    g_clear_pointer(self, g_free);
}

const char *demo_shop_url(const demo_shop_t *self)
{
    return self->url;
}

int64_t demo_shop_count(const demo_shop_t *self)
{
    return self->count;
}
