#include "master/web/request.h"

#include <poll.h>

#include "master/web/limits.h"
#include "master/web/response.h"

struct exchange {
    exchange_hub_t *hub;
    struct MHD_Connection *connection;
    const route_t *route;
    GString *body;
    bool served, suspended;

    exchange_answer_fn *on_answer;
    exchange_view_fn *on_view;
    json_t *summary; /* held by exchange_observe while it asks for the status */

    unsigned status;
    struct MHD_Response *response;
};

exchange_t *exchange_new(exchange_hub_t *hub, struct MHD_Connection *connection,
                         const route_t *route)
{
    exchange_t *self = g_new(exchange_t, 1);
    *self = (exchange_t){
        .hub = hub, .connection = connection, .route = route, .body = g_string_new(NULL)};
    return self;
}

void exchange_destroy(exchange_t **self)
{
    exchange_t *exchange = g_steal_pointer(self);
    if (!exchange)
        return;
    g_clear_pointer(&exchange->response, MHD_destroy_response);
    json_decref(exchange->summary);
    g_string_free(exchange->body, true);
    g_free(exchange);
}

bool exchange_receive(exchange_t *self, view_t part)
{
    if (part.length > WEB_MAX_BODY_BYTES - self->body->len)
        return false;
    g_string_append_len(self->body, part.data, (gssize)part.length);
    return true;
}

enum MHD_Result exchange_advance(exchange_t *self)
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

void exchange_reply(exchange_t *self, unsigned status, struct MHD_Response *response)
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

static void release(exchange_t *self, const char *why)
{
    master_forget(self->hub->master, self);
    exchange_reply(self, MHD_HTTP_SERVICE_UNAVAILABLE, response_error(why));
}

/* The daemon does not watch a suspended connection, so it cannot tell. */
static bool has_hung_up(const exchange_t *self)
{
    const union MHD_ConnectionInfo *info =
        MHD_get_connection_info(self->connection, MHD_CONNECTION_INFO_CONNECTION_FD);
    struct pollfd socket = {.fd = info->connect_fd, .events = POLLRDHUP};
    return poll(&socket, 1, 0) > 0;
}

void exchange_release_abandoned(exchange_hub_t *hub)
{
    for (GList *link = hub->waiting.head, *next; link; link = next) {
        next = link->next;
        if (has_hung_up(link->data))
            release(link->data, "the connection was closed before the answer came");
    }
}

void exchange_release_all(exchange_hub_t *hub)
{
    while (!g_queue_is_empty(&hub->waiting))
        release(g_queue_peek_head(&hub->waiting), "the master is shutting down");
}

const route_t *exchange_route(const exchange_t *self)
{
    return self->route;
}

struct MHD_Connection *exchange_connection(const exchange_t *self)
{
    return self->connection;
}

view_t exchange_body(const exchange_t *self)
{
    return (view_t){self->body->str, self->body->len};
}

bool exchange_has_query(const exchange_t *self, const char *name)
{
    return MHD_lookup_connection_value_n(self->connection, MHD_GET_ARGUMENT_KIND, name,
                                         strlen(name), NULL, NULL) == MHD_YES;
}

static void on_master_answer(void *context, json_t *answer, const char *error)
{
    exchange_t *self = context;
    self->on_answer(self, answer, error);
}

void exchange_ask(exchange_t *self, const char *verb, char *const *arguments,
                  exchange_answer_fn *then)
{
    self->on_answer = then;
    master_command(self->hub->master, verb, arguments, NULL, on_master_answer, self);
}

static void on_observed_status(exchange_t *self, json_t *status, const char *error)
{
    if (error)
        exchange_reply(self, MHD_HTTP_SERVICE_UNAVAILABLE, response_error(error));
    else
        self->on_view(self, status, self->summary);
}

static void on_observed_summary(exchange_t *self, json_t *summary, const char *error G_GNUC_UNUSED)
{
    self->summary = json_incref(summary);
    exchange_ask(self, "status", NULL, on_observed_status);
}

void exchange_observe(exchange_t *self, bool brief, exchange_view_fn *then)
{
    char *arguments[] = {brief ? "brief" : NULL, NULL};
    self->on_view = then;
    exchange_ask(self, "stats", arguments, on_observed_summary);
}
