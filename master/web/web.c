#include "master/web/web.h"

#include <sys/socket.h>
#include <unistd.h>

#include "common/io/listen.h"
#include "master/web/access.h"
#include "master/web/api.h"
#include "master/web/dashboard.h"
#include "master/web/limits.h"
#include "master/web/locust_routes.h"
#include "master/web/response.h"

struct web {
    struct MHD_Daemon *daemon;
    web_request_hub_t hub;
    address_t address;
    char *token;
    GQueue unauthenticated; /* the connections that have not shown the token, oldest first */
};

/* The rest of the descriptors are for the workers and the output files. */
static long most_connections(void)
{
    return CLAMP(sysconf(_SC_OPEN_MAX) / 8, 4, WEB_MAX_CONNECTIONS);
}

static const web_route_t *find_route(const char *path)
{
    static const web_route_t *const tables[] = {dashboard_routes, api_routes, locust_routes};
    for (size_t i = 0; i < G_N_ELEMENTS(tables); i++) {
        for (const web_route_t *route = tables[i]; route->path; route++) {
            if (g_str_equal(route->path, path))
                return route;
        }
    }
    return NULL;
}

static enum MHD_Result refuse(struct MHD_Connection *connection, unsigned status, const char *why)
{
    return response_send(connection, status, response_error(why));
}

static enum MHD_Result ask_for_token(struct MHD_Connection *connection, bool with_page)
{
    struct MHD_Response *response =
        with_page ? dashboard_locked_page()
                  : response_error("send the token that `throng token --web` prints, as "
                                   "\"Authorization: Bearer TOKEN\"");
    MHD_add_response_header(response, MHD_HTTP_HEADER_WWW_AUTHENTICATE, "Bearer realm=\"throng\"");
    return response_send(connection, MHD_HTTP_UNAUTHORIZED, response);
}

static enum MHD_Result refuse_method(struct MHD_Connection *connection, const web_route_t *route)
{
    g_autofree char *why = g_strdup_printf("%s takes %s", route->path, route->method);
    struct MHD_Response *response = response_error(why);
    MHD_add_response_header(response, MHD_HTTP_HEADER_ALLOW, route->method);
    return response_send(connection, MHD_HTTP_METHOD_NOT_ALLOWED, response);
}

static enum MHD_Result refuse_body(struct MHD_Connection *connection)
{
    g_autofree char *why = g_strdup_printf("the body is over %d bytes", WEB_MAX_BODY_BYTES);
    return refuse(connection, MHD_HTTP_CONTENT_TOO_LARGE, why);
}

static bool announces_too_much(struct MHD_Connection *connection)
{
    const char *length =
        MHD_lookup_connection_value(connection, MHD_HEADER_KIND, MHD_HTTP_HEADER_CONTENT_LENGTH);
    return length && g_ascii_strtoull(length, NULL, 10) > WEB_MAX_BODY_BYTES;
}

/* Judges a request by its head, before any of its body is read. */
static enum MHD_Result admit(web_t *self, struct MHD_Connection *connection, const char *method,
                             const char *path, void **request)
{
    bool is_home = g_str_equal(path, "/");
    if (!access_has_token(connection, self->token))
        return ask_for_token(connection, is_home);
    g_queue_remove(&self->unauthenticated, connection);

    /* The link may be followed from anywhere, since the page does nothing by itself. */
    if (!is_home && access_is_cross_origin(connection))
        return refuse(connection, MHD_HTTP_FORBIDDEN, "requests from other sites are refused");
    const web_route_t *route = find_route(path);
    if (!route)
        return refuse(connection, MHD_HTTP_NOT_FOUND, "there is no such route");
    if (!g_str_equal(g_str_equal(method, "HEAD") ? "GET" : method, route->method))
        return refuse_method(connection, route);
    if (announces_too_much(connection))
        return refuse_body(connection);

    *request = web_request_new(&self->hub, connection, route);
    return MHD_YES;
}

static enum MHD_Result on_request(void *context, struct MHD_Connection *connection,
                                  const char *path, const char *method,
                                  const char *version G_GNUC_UNUSED, const char *upload,
                                  size_t *upload_size, void **request)
{
    if (!*request)
        return admit(context, connection, method, path, request);
    if (*upload_size == 0)
        return web_request_advance(*request);

    /* No reply can be sent in the middle of a chunked body, so one that is too long is cut off. */
    view_t part = {upload, *upload_size};
    *upload_size = 0;
    return web_request_receive(*request, part) ? MHD_YES : MHD_NO;
}

static void on_request_end(void *context G_GNUC_UNUSED,
                           struct MHD_Connection *connection G_GNUC_UNUSED, void **state,
                           enum MHD_RequestTerminationCode reason G_GNUC_UNUSED)
{
    web_request_t *request = g_steal_pointer(state);
    web_request_destroy(&request);
}

static void hang_up(struct MHD_Connection *connection)
{
    shutdown(MHD_get_connection_info(connection, MHD_CONNECTION_INFO_CONNECTION_FD)->connect_fd,
             SHUT_RDWR);
}

/* Each new connection makes room, so that the port fills up neither with silent connections that
 * have no token nor with abandoned waits. */
static void on_connection(void *context, struct MHD_Connection *connection,
                          void **state G_GNUC_UNUSED, enum MHD_ConnectionNotificationCode event)
{
    web_t *self = context;
    if (event == MHD_CONNECTION_NOTIFY_CLOSED) {
        g_queue_remove(&self->unauthenticated, connection);
        return;
    }
    g_queue_push_tail(&self->unauthenticated, connection);
    if (self->unauthenticated.length > MIN(WEB_MAX_UNAUTHENTICATED, most_connections() / 2))
        hang_up(g_queue_pop_head(&self->unauthenticated));
    web_request_release_abandoned(&self->hub);
}

static struct MHD_Daemon *start_daemon(web_t *self, int listener)
{
    struct MHD_OptionItem options[] = {
        {MHD_OPTION_LISTEN_SOCKET, listener, NULL},
        {MHD_OPTION_CONNECTION_LIMIT, most_connections(), NULL},
        {MHD_OPTION_CONNECTION_MEMORY_LIMIT, WEB_MAX_HEADER_BYTES, NULL},
        {MHD_OPTION_CONNECTION_TIMEOUT, WEB_IDLE_SECONDS, NULL},
        {MHD_OPTION_NOTIFY_COMPLETED, (intptr_t)on_request_end, NULL},
        {MHD_OPTION_NOTIFY_CONNECTION, (intptr_t)on_connection, self},
        {MHD_OPTION_END, 0, NULL},
    };
    return MHD_start_daemon(MHD_USE_EPOLL | MHD_ALLOW_SUSPEND_RESUME, 0, NULL, NULL, on_request,
                            self, MHD_OPTION_ARRAY, options, MHD_OPTION_END);
}

web_t *web_new(master_t *master, const address_t *address, const char *web_token, GError **error)
{
    address_t bound = *address;
    const char *cause = NULL;
    int listener = listen_open(bound.host, &bound.port, &cause);
    if (listener < 0) {
        g_autofree char *place = address_text(address);
        error_set(error, "cannot serve the dashboard on %s: %s; use --web HOST:PORT or --web off",
                  place, cause);
        return NULL;
    }
    web_t *self = g_new(web_t, 1);
    *self = (web_t){.hub.master = master, .address = bound, .token = g_strdup(web_token)};
    self->daemon = start_daemon(self, listener);
    if (!self->daemon) {
        error_set(error, "cannot start the dashboard's HTTP server");
        web_destroy(&self);
    }
    return self;
}

void web_destroy(web_t **self)
{
    web_t *web = g_steal_pointer(self);
    if (!web)
        return;
    if (web->daemon) {
        /* Sends the last answers, such as that to `quit`. The daemon cannot stop while a
         * connection is suspended, and a request that it reads meanwhile may suspend another. */
        do {
            web_run(web);
            web_request_release_all(&web->hub);
        } while (web->hub.resumed);
        MHD_stop_daemon(web->daemon);
    }
    g_queue_clear(&web->unauthenticated);
    g_free(web->token);
    g_free(web);
}

char *web_link(const web_t *self)
{
    const char *host = address_is_wildcard(&self->address) ? g_get_host_name() : self->address.host;
    g_autofree char *token = g_uri_escape_string(self->token, NULL, false);
    g_autofree char *query = g_strconcat("token=", token, NULL);
    return g_uri_join(G_URI_FLAGS_ENCODED, "http", NULL, host, self->address.port, "/", query,
                      NULL);
}

int web_descriptor(const web_t *self)
{
    return MHD_get_daemon_info(self->daemon, MHD_DAEMON_INFO_EPOLL_FD)->epoll_fd;
}

usec_t web_timeout(web_t *self)
{
    if (self->hub.resumed)
        return 0;
    MHD_UNSIGNED_LONG_LONG milliseconds;
    if (MHD_get_timeout(self->daemon, &milliseconds) == MHD_NO)
        return NEVER;
    return (usec_t)milliseconds * MILLISECOND;
}

void web_run(web_t *self)
{
    self->hub.resumed = false;
    MHD_run(self->daemon);
}
