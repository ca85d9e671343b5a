/* Which of a run's measurements something is about. Zeroed, it is about all of its requests. */
#pragma once

#include <stdbool.h>

#include "common/base/view.h"

typedef enum {
    SCOPE_REQUEST,
    SCOPE_GROUP,
    SCOPE_METRIC,
    SCOPE_CHECK,
    SCOPE_STEP,
    SCOPE_STREAM,
    SCOPE_OF, /* which of a stream's figures */
    SCOPES,
} scope_t;

/* As a scenario spells them, in the order of the enum. */
#define SCOPE_NAMES "request", "group", "metric", "check", "step", "stream", "of"
#define SCOPE_BIT(scope) (1U << (scope))

/* What `of` may name. The times come first, in the order of stream_time_t. */
typedef enum {
    OF_FIRST_MESSAGE,
    OF_GAP,
    OF_DURATION,
    OF_SENT,
    OF_RECEIVED,
    OF_NOTHING
} filter_of_t;

typedef struct {
    char *names[SCOPES];           /* each NULL unless it narrows the filter */
    const struct monitor *monitor; /* the plan's, if that is what the metric's name stands for */
} filter_t;

const char *filter_scope_name(scope_t scope);

void filter_set(filter_t *self, scope_t scope, const char *name);
void filter_clear(filter_t *self);

/* The SCOPE_BIT of each scope that narrows it. */
unsigned filter_scopes(const filter_t *self);

/* Whether that scope is open, or has this name. */
bool filter_takes(const filter_t *self, scope_t scope, view_t name);

/* OF_NOTHING if `of` is not set, or is none of those. */
filter_of_t filter_of(const filter_t *self);

/* Takes a request by its name or as "METHOD name", where * stands for any text. */
bool filter_takes_request(const filter_t *self, view_t method, view_t name);

/* The same for a stream, which has a protocol in place of a method. */
bool filter_takes_stream(const filter_t *self, view_t protocol, view_t name);
