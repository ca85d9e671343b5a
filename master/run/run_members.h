/* A run's dealings with each worker: sending the scenario, taking reports, and losing it. */
#pragma once

#include "master/run/run_types.h"
#include "master/workers/members.h"

void run_add_worker(run_t *self, worker_entry_t *worker, usec_t now);
void run_lose(run_t *self, worker_entry_t *worker, usec_t now);
void run_forget(run_t *self, worker_entry_t *worker, usec_t now);

/* Fails on a report that has no place in this run just now. */
bool run_receive(run_t *self, worker_entry_t *worker, const message_t *report, usec_t now,
                 GError **error);

/* Sends a member that has the scenario what it needs to take part. */
void run_begin_member(run_t *self, member_t *member, usec_t now);

/* Gives up on a member that fails to answer in time, though it is alive. */
void run_give_up_on(run_t *self, member_t *member, const char *failure, usec_t now);
