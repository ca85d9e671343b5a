#include "cli/local/demo_shop.h"

#include <microhttpd.h>
#include <stdatomic.h>
#include <stdlib.h>

#include "cli/local/demo_streams.h"
#include "common/io/listen.h"
#include "common/io/thread.h"

enum { LISTED_ITEMS = 10, MAX_CONNECTIONS = 50000 };

struct demo_shop {
    struct MHD_Daemon *daemon;
    demo_streams_t *streams;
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
    if (g_str_equal(method, "POST") && g_str_equal(path, "/v1/chat/completions"))
        return demo_streams_chat(self->streams, connection);
    if (g_str_equal(method, "GET") && g_str_equal(path, "/echo"))
        return demo_streams_echo(self->streams, connection);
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

static struct MHD_Daemon *start_daemon(demo_shop_t *self, int listener)
{
    sigset_t before = thread_block_signals();
    self->streams = demo_streams_new();
    struct MHD_Daemon *daemon =
        MHD_start_daemon(MHD_USE_EPOLL_INTERNAL_THREAD | MHD_ALLOW_UPGRADE, 0, NULL, NULL,
                         on_request, self, MHD_OPTION_LISTEN_SOCKET, listener,
                         MHD_OPTION_CONNECTION_LIMIT, (unsigned)MAX_CONNECTIONS, MHD_OPTION_END);
    thread_restore_signals(&before);
    return daemon;
}

demo_shop_t *demo_shop_new(const address_t *address, GError **error)
{
    address_t bound = *address;
    if (g_str_equal(bound.host, "*"))
        g_strlcpy(bound.host, "0.0.0.0", sizeof bound.host);
    const char *cause = NULL;
    int listener = listen_open(bound.host, &bound.port, &cause);
    g_autofree char *authority = address_text(&bound);
    if (listener < 0) {
        error_set(error, "cannot listen on %s: %s", authority, cause);
        return NULL;
    }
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
    demo_streams_stop((*self)->streams);
    g_clear_pointer(&(*self)->daemon, MHD_stop_daemon);
    demo_streams_destroy(&(*self)->streams);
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
