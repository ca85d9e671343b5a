/* Records each request once. A success is held back for a while, since a check may yet fail it. */
#pragma once

#include <sys/queue.h>

#include "worker/stats/recorder.h"
#include "worker/stats/redact.h"

typedef struct ledger ledger_t;
typedef TAILQ_HEAD(held_list, held) held_list_t;

/* A finished request, as its reply remembers it. */
typedef struct {
    stats_row_t *row;
    sample_t sample;
    view_t url, body;
    struct held *held; /* the ledger's, like the serial */
    uint64_t serial;
} receipt_t;

ledger_t *ledger_new(stats_t *stats, const mask_t *mask);
void ledger_destroy(ledger_t **self);

/* stats_row, with the rows in recent use at hand. */
stats_row_t *ledger_row(ledger_t *self, uint32_t group, view_t method, view_t name);

/* Records a failure, or holds a success on `list`. `user_name` is NULL unless samples are kept. */
void ledger_enter(ledger_t *self, receipt_t *receipt, held_list_t *list, const char *user_name);

/* Turns a success into a failed check, whether or not it is still held. */
void ledger_fail(ledger_t *self, receipt_t *receipt, const char *message);

/* Record what is held on one list, and on all. */
void ledger_release(ledger_t *self, held_list_t *list);
void ledger_flush(ledger_t *self);
