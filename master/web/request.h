/* One HTTP request and its reply, which may have to wait for the master. */
#pragma once

#include <microhttpd.h>

#include "common/base/view.h"
#include "master/master.h"

typedef struct web_request web_request_t;

/* What the requests of one server share. */
typedef struct {
    master_t *master;
    GQueue waiting; /* the requests whose connections are suspended */
    bool resumed;   /* one of them can go on, so the daemon has work to do */
} web_request_hub_t;

/* A table of routes ends with a row whose path is NULL. `serve` replies or asks the master. */
typedef struct {
    const char *method, *path;
    void (*serve)(web_request_t *request);
    const void *data; /* for a `serve` that several routes share */
} web_route_t;

web_request_t *web_request_new(web_request_hub_t *hub, struct MHD_Connection *connection,
                               const web_route_t *route);
void web_request_destroy(web_request_t **self);

/* Takes the next part of the body. False once there is too much of it. */
bool web_request_receive(web_request_t *self, view_t part);

/* Call it when the whole request is in, and again when its connection has been resumed. */
enum MHD_Result web_request_advance(web_request_t *self);

/* Stops waiting for the master on behalf of clients that have hung up, or of all. */
void web_request_release_abandoned(web_request_hub_t *hub);
void web_request_release_all(web_request_hub_t *hub);

const web_route_t *web_request_route(const web_request_t *self);
struct MHD_Connection *web_request_connection(const web_request_t *self);
view_t web_request_body(const web_request_t *self);
bool web_request_has_query(const web_request_t *self, const char *name);

/* "name=value" for each of the space-separated `names` that the query has: the
 * arguments of a command. The caller calls g_strfreev. */
char **web_request_arguments(const web_request_t *self, const char *names);

/* Takes over the response. */
void web_request_reply(web_request_t *self, unsigned status, struct MHD_Response *response);

/* Runs one of master_command's commands. `then` replies, or asks again. */
typedef void web_request_answer_fn(web_request_t *self, json_t *answer, const char *error);
void web_request_ask(web_request_t *self, const char *verb, char *const *arguments,
                     web_request_answer_fn *then);

/* The same for master_render. */
void web_request_render(web_request_t *self, history_render_fn *render,
                        web_request_answer_fn *then);

/* Asks for both the status and the summary. That is NULL before the first run, and a string unless
 * it is brief. */
typedef void web_request_view_fn(web_request_t *self, json_t *status, json_t *summary);
void web_request_observe(web_request_t *self, bool brief, web_request_view_fn *then);
