/* Packs msgpack, and decodes what came from another process. */
#pragma once

#include <msgpack.h>

#include "common/base/error.h"
#include "common/base/view.h"

enum { UNPACK_MAX_DEPTH = 16 };

/* Accepts exactly one whole value, nested at most UNPACK_MAX_DEPTH deep. Memory stays in
 * proportion to the input whatever counts it declares. Strings in `out` point into `bytes`.
 * The caller calls msgpack_unpacked_destroy on `out`, whatever the result. */
bool unpack_checked(view_t bytes, msgpack_unpacked *out, GError **error);

/* These fail on a value of another type. Bytes may come as a string too. */
bool unpack_text(const msgpack_object *from, view_t *text);
bool unpack_bytes(const msgpack_object *from, view_t *bytes);
bool unpack_count(const msgpack_object *from, uint64_t highest, uint64_t *count);
bool unpack_number(const msgpack_object *from, double *number);

bool unpack_is_text(const msgpack_object *from, const char *text);

/* The first value under that key; nil if there is none, or `map` is not a map. */
const msgpack_object *unpack_member(const msgpack_object *map, const char *key);

/* A packer that appends to `buffer`. */
msgpack_packer pack_into(GString *buffer);

void pack_view(msgpack_packer *out, view_t text);

/* Returns `out`, so that a key and its value can be packed in one statement. */
msgpack_packer *pack_text(msgpack_packer *out, const char *text);
