/* What the scenario does with a recorded reply: checks, and values for later requests. */
#pragma once

#include "cli/import/har/context.h"
#include "cli/import/har/entry.h"

/* Adds the checks to the source's statements, and offers the values of the reply and its redirects.
 */
void har_reply(har_t *self, const har_entry_t *entry, source_t source);
