/* An entry's request: its target, headers, cookies and login. */
#pragma once

#include "cli/import/har/context.h"
#include "cli/import/har/entry.h"

/* The statements that set the headers that all the entries have in common. */
const char *har_set_usual_headers(har_t *self, const GPtrArray *entries);

/* Returns the target as Lua, and adds the request's options. */
const char *har_request(har_t *self, const har_entry_t *entry, GPtrArray *options);

/* Notes the cookies that its reply sets. */
void har_fill_jar(har_t *self, const har_entry_t *entry);
