/* Finds the values in a reply that later requests may send, and the Lua that reads each. */
#pragma once

#include <jansson.h>

#include "cli/import/har/correlation/supplies.h"
#include "cli/import/har/correlation/url_parts.h"

typedef struct {
    supplies_t *supplies;
    lua_writer_t *writer;
    source_t source;
    const char *owner; /* what its request's path is about, or NULL */
} offers_t;

/* `reply` is Lua for the reply or the redirect that has the header. */
void offers_from_header(const offers_t *self, const char *reply, const char *name,
                        const char *value);

/* `lua` reads the URL. */
void offers_from_url(const offers_t *self, const char *url, const char *lua, bool is_one_of_many);
void offers_from_json(const offers_t *self, json_t *document);

/* Values that follow a name in any other text, such as a script or XML. `subject` is Lua for it. */
void offers_from_text(const offers_t *self, const char *text, const char *subject, bool is_page);

/* The offer of one part of a URL, and Lua that reads it from the URL that `lua` reads. */
offer_t offer_of_part(const url_part_t *part);
const char *offers_read_part(const offers_t *self, const url_part_t *part, const char *lua);
