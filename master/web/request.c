#include "master/web/request.h"

#include <poll.h>

#include "master/web/limits.h"
#include "master/web/response.h"

struct web_request {
    web_request_hub_t *hub;
    struct MHD_Connection *connection;
    const web_route_t *route;
    GString *body;
    bool served, suspended;

    web_request_answer_fn *on_answer;
    web_request_view_fn *on_view;
    json_t *summary; /* held by web_request_observe while it asks for the status */

    unsigned status;
    struct MHD_Response *response;
};

web_request_t *web_request_new(web_request_hub_t *hub, struct MHD_Connection *connection,
                               const web_route_t *route)
{
    web_request_t *self = g_new(web_request_t, 1);
    *self = (web_request_t){
        .hub = hub, .connection = connection, .route = route, .body = g_string_new(NULL)};
    return self;
}

void web_request_destroy(web_request_t **self)
{
    web_request_t *request = g_steal_pointer(self);
    if (!request)
        return;
    g_clear_pointer(&request->response, MHD_destroy_response);
    json_decref(request->summary);
    g_string_free(request->body, true);
    g_free(request);
}

bool web_request_receive(web_request_t *self, view_t part)
{
    if (part.length > WEB_MAX_BODY_BYTES - self->body->len)
        return false;
    g_string_append_len(self->body, part.data, (gssize)part.length);
    return true;
}

enum MHD_Result web_request_advance(web_request_t *self)
{
    if (!self->served) {
        self->served = true;
        self->route->serve(self);
    }
    if (self->response)
        return response_send(self->connection, self->status, g_steal_pointer(&self->response));

    self->suspended = true;
    g_queue_push_tail(&self->hub->waiting, self);
    MHD_suspend_connection(self->connection);
    return MHD_YES;
}

void web_request_reply(web_request_t *self, unsigned status, struct MHD_Response *response)
{
    self->status = status;
    self->response = response;
    if (!self->suspended)
        return;
    self->suspended = false;
    g_queue_remove(&self->hub->waiting, self);
    self->hub->resumed = true;
    MHD_resume_connection(self->connection);
}

static void release(web_request_t *self, const char *why)
{
    master_forget(self->hub->master, self);
    web_request_reply(self, MHD_HTTP_SERVICE_UNAVAILABLE, response_error(why));
}

/* The daemon does not watch a suspended connection, so it cannot tell. */
static bool has_hung_up(const web_request_t *self)
{
    const union MHD_ConnectionInfo *info =
        MHD_get_connection_info(self->connection, MHD_CONNECTION_INFO_CONNECTION_FD);
    struct pollfd socket = {.fd = info->connect_fd, .events = POLLRDHUP};
    return poll(&socket, 1, 0) > 0;
}

void web_request_release_abandoned(web_request_hub_t *hub)
{
    for (GList *link = hub->waiting.head, *next; link; link = next) {
        next = link->next;
        if (has_hung_up(link->data))
            release(link->data, "the connection was closed before the answer came");
    }
}

void web_request_release_all(web_request_hub_t *hub)
{
    while (!g_queue_is_empty(&hub->waiting))
        release(g_queue_peek_head(&hub->waiting), "the master is shutting down");
}

const web_route_t *web_request_route(const web_request_t *self)
{
    return self->route;
}

struct MHD_Connection *web_request_connection(const web_request_t *self)
{
    return self->connection;
}

view_t web_request_body(const web_request_t *self)
{
    return (view_t){self->body->str, self->body->len};
}

bool web_request_has_query(const web_request_t *self, const char *name)
{
    return MHD_lookup_connection_value_n(self->connection, MHD_GET_ARGUMENT_KIND, name,
                                         strlen(name), NULL, NULL) == MHD_YES;
}

char **web_request_arguments(const web_request_t *self, const char *names)
{
    g_autoptr(GStrvBuilder) arguments = g_strv_builder_new();
    g_auto(GStrv) wanted = g_strsplit(names, " ", 0);
    for (char **name = wanted; *name; name++) {
        const char *value =
            MHD_lookup_connection_value(self->connection, MHD_GET_ARGUMENT_KIND, *name);
        g_autofree char *argument = g_strconcat(*name, "=", value, NULL);
        if (web_request_has_query(self, *name))
            g_strv_builder_add(arguments, argument);
    }
    return g_strv_builder_end(arguments);
}

static void on_master_answer(void *context, json_t *answer, const char *error)
{
    web_request_t *self = context;
    self->on_answer(self, answer, error);
}

void web_request_ask(web_request_t *self, const char *verb, char *const *arguments,
                     web_request_answer_fn *then)
{
    /* The web token is also given to Prometheus and to viewers, so it must not be enough to have
     * the master fetch a URL from its own network. */
    for (char *const *argument = arguments; argument && *argument; argument++) {
        if (g_str_has_prefix(*argument, "monitor=")) {
            then(self, NULL,
                 "a monitor cannot be added through this port; give --monitor to `throng master` "
                 "or `throng ctl start`");
            return;
        }
    }
    self->on_answer = then;
    master_command(self->hub->master, verb, arguments, NULL, on_master_answer, self);
}

void web_request_render(web_request_t *self, history_render_fn *render, web_request_answer_fn *then)
{
    self->on_answer = then;
    master_render(self->hub->master, render, on_master_answer, self);
}

static void on_observed_status(web_request_t *self, json_t *status, const char *error)
{
    if (error)
        web_request_reply(self, MHD_HTTP_SERVICE_UNAVAILABLE, response_error(error));
    else
        self->on_view(self, status, self->summary);
}

static void on_observed_summary(web_request_t *self, json_t *summary,
                                const char *error G_GNUC_UNUSED)
{
    self->summary = json_incref(summary);
    web_request_ask(self, "status", NULL, on_observed_status);
}

void web_request_observe(web_request_t *self, bool brief, web_request_view_fn *then)
{
    char *arguments[] = {brief ? "brief" : NULL, NULL};
    self->on_view = then;
    web_request_ask(self, "stats-text", arguments, on_observed_summary);
}
