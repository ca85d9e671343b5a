/* Turns the arguments of u:get and its like into a request. One is reused for all of them. The
 * functions that take a Lua state raise an error for what is wrong, and need absolute indexes. */
#pragma once

#include <lua.h>

#include "worker/http/client.h"
#include "worker/script/api/http/params.h"

/* The registry holds the value of such an option while is_signed or has_resources is set. */
#define REQUEST_AWS_AUTH "throng.request.auth"
#define REQUEST_RESOURCES "throng.request.resources"

enum { MAX_EXPECTED_STATUSES = 600 };

typedef struct {
    bool listed;
    uint8_t statuses[MAX_EXPECTED_STATUSES / 8]; /* a bit for each */
} expectation_t;

static inline bool expectation_holds(const expectation_t *self, int status)
{
    if (!self->listed)
        return status < 400;
    return status < MAX_EXPECTED_STATUSES && self->statuses[status / 8] & 1 << status % 8;
}

/* Its views point into the arguments, which must stay on the stack, and into its own buffers. */
typedef struct request_args {
    http_request_t http;
    view_t method_label, name; /* in the results */
    expectation_t expect;

    usec_t default_timeout;
    params_t *params;
    GString *target, *body;
    GArray *headers; /* of http_header_t; one whose value has no data is left out */
    const char *body_option;
    bool has_query, is_signed, has_resources;
    view_t content_type, authorization;
    char method[32];
} request_args_t;

request_args_t *request_args_new(usec_t default_timeout);
void request_args_destroy(request_args_t **self);

/* The method at `index`, in upper case. */
view_t request_args_method(request_args_t *self, lua_State *lua, int index);

void request_args_begin(request_args_t *self, lua_State *lua, view_t method, int path);
void request_args_read_options(request_args_t *self, lua_State *lua, int options);

/* Does both for an entry of u:batch. It leaves values on the stack. */
void request_args_read_entry(request_args_t *self, lua_State *lua, int entry);

/* Whichever is added first under a name wins. */
void request_args_add_header(request_args_t *self, view_t name, view_t value);

size_t request_read_count(lua_State *lua, int value, const char *what, size_t min, size_t max);

/* The path without its query. The host of a whole URL is left out, and any password with it. */
view_t request_default_name(const char *target);

/* Adds what the options imply, and the user's headers (a table or nil) that they leave open. */
void request_args_finish(request_args_t *self, lua_State *lua, int user_headers);
