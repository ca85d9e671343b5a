/* Which of a run's measurements something is about. Zeroed, it is about all of its requests. */
#pragma once

#include <stdbool.h>

#include "common/base/view.h"

typedef enum { SCOPE_REQUEST, SCOPE_GROUP, SCOPE_METRIC, SCOPE_CHECK, SCOPE_STEP, SCOPES } scope_t;

/* As a scenario spells them, in the order of the enum. */
#define SCOPE_NAMES "request", "group", "metric", "check", "step"
#define SCOPE_BIT(scope) (1U << (scope))

typedef struct {
    char *names[SCOPES]; /* each NULL unless it narrows the filter */
} filter_t;

const char *filter_scope_name(scope_t scope);

void filter_set(filter_t *self, scope_t scope, const char *name);
void filter_clear(filter_t *self);

/* The SCOPE_BIT of each scope that narrows it. */
unsigned filter_scopes(const filter_t *self);

/* Whether that scope is open, or has this name. */
bool filter_takes(const filter_t *self, scope_t scope, view_t name);

/* The same for a request, by its name or as "METHOD name", where * stands for any text. */
bool filter_takes_request(const filter_t *self, view_t method, view_t name);
