/* One HTTP request and its reply, which may have to wait for the master. */
#pragma once

#include <microhttpd.h>

#include "common/base/view.h"
#include "master/master.h"

typedef struct exchange exchange_t;

/* What the exchanges of one server share. */
typedef struct {
    master_t *master;
    GQueue waiting; /* the exchanges whose connections are suspended */
    bool resumed;   /* one of them can go on, so the daemon has work to do */
} exchange_hub_t;

/* A table of routes ends with a row whose path is NULL. `serve` replies or asks the master. */
typedef struct {
    const char *method, *path;
    void (*serve)(exchange_t *exchange);
    const void *data; /* for a `serve` that several routes share */
} route_t;

exchange_t *exchange_new(exchange_hub_t *hub, struct MHD_Connection *connection,
                         const route_t *route);
void exchange_destroy(exchange_t **self);

/* Takes the next part of the body. False once there is too much of it. */
bool exchange_receive(exchange_t *self, view_t part);

/* Call it when the whole request is in, and again when its connection has been resumed. */
enum MHD_Result exchange_advance(exchange_t *self);

/* Stops waiting for the master on behalf of clients that have hung up, or of all. */
void exchange_release_abandoned(exchange_hub_t *hub);
void exchange_release_all(exchange_hub_t *hub);

const route_t *exchange_route(const exchange_t *self);
struct MHD_Connection *exchange_connection(const exchange_t *self);
view_t exchange_body(const exchange_t *self);
bool exchange_has_query(const exchange_t *self, const char *name);

/* Takes over the response. */
void exchange_reply(exchange_t *self, unsigned status, struct MHD_Response *response);

/* Runs one of master_command's commands. `then` replies, or asks again. */
typedef void exchange_answer_fn(exchange_t *self, json_t *answer, const char *error);
void exchange_ask(exchange_t *self, const char *verb, char *const *arguments,
                  exchange_answer_fn *then);

/* Asks for both the status and the summary, which is NULL before the first run. */
typedef void exchange_view_fn(exchange_t *self, json_t *status, json_t *summary);
void exchange_observe(exchange_t *self, bool brief, exchange_view_fn *then);
