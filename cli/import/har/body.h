/* Recorded bodies, and the credentials in them. */
#pragma once

#include "cli/import/har/context.h"
#include "cli/import/har/entry.h"

/* Adds the option for the body. False if Throng must choose the Content-Type. */
bool har_add_body(har_t *self, const har_entry_t *entry, GPtrArray *options);

/* Learns the credentials that a JSON reply hands out. */
void har_learn_reply(har_t *self, const har_entry_t *entry);
