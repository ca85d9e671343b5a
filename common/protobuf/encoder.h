/* What the two files of the encoder share. */
#pragma once

#include <lua.h>

#include "common/protobuf/schema.h"

typedef struct {
    lua_State *lua;
    GString *out;
    size_t limit; /* of its length */
    int depth;
    GError *error;
    GString *path; /* to the error, built on the way back up */
} encoder_t;

/* Each encodes the value on top of the stack, and leaves it there; a failure may leave more above
 * it. `has_url` is for the table of an Any, which holds "@type" beside the fields. */
bool encoder_message(encoder_t *self, const protobuf_message_t *type, bool has_url);
bool encoder_plain(encoder_t *self, const protobuf_message_t *type, bool has_url);
bool encoder_well_known(encoder_t *self, const protobuf_message_t *type);
bool encoder_field(encoder_t *self, const protobuf_field_t *field);
bool encoder_single(encoder_t *self, const protobuf_field_t *field);

bool encoder_write_bytes(encoder_t *self, const protobuf_field_t *field, view_t bytes);
void encoder_write_number(encoder_t *self, const protobuf_field_t *field, uint64_t number);
bool encoder_has_room(encoder_t *self, size_t size);

/* Both are always false. The first fails for the value on top of the stack, and the second adds a
 * step to the front of a failure's path. */
bool encoder_reject(encoder_t *self, const char *expected);
bool encoder_failed_at(encoder_t *self, const char *format, ...) G_GNUC_PRINTF(2, 3);
