/* u:transaction: times a stretch of a job under a name. */
#pragma once

#include "worker/script/users/fiber.h"

typedef struct transactions transactions_t;

/* Pushes the method. */
void transactions_push_method(runtime_t *runtime);

/* Records those that a job left open by ending early. */
void transactions_close_all(fiber_t *fiber);

/* Records those that are open when a request that may have hung is cut off. */
void transactions_record_held(const fiber_t *fiber, usec_t now);

/* Where the error with this message arose if it passed through a transaction, else NULL. */
const char *transactions_traceback(const transactions_t *self, const char *message);

void transactions_destroy(transactions_t **self);
