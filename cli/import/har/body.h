/* Recorded bodies, and the credentials in them. */
#pragma once

#include "cli/import/har/context.h"
#include "cli/import/har/entry.h"

/* Adds the option for the body. False if Throng must choose the Content-Type. */
bool har_add_body(har_t *self, const har_entry_t *entry, GPtrArray *options);

/* A table, if the text is JSON with a value that varies; else NULL, for it to go byte for byte. */
const char *har_json_with_values(har_t *self, const char *text);

/* Lua for the bytes; NULL unless the text is base64. */
const char *har_base64(har_t *self, const char *text);

/* Learns the credentials that a JSON reply hands out. */
void har_learn_reply(har_t *self, const har_entry_t *entry);
