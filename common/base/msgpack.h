/* Decodes msgpack that came from another process. */
#pragma once

#include <msgpack.h>

#include "common/base/error.h"
#include "common/base/view.h"

enum { UNPACK_MAX_DEPTH = 16 };

/* Accepts exactly one whole value, nested at most UNPACK_MAX_DEPTH deep. Memory stays in
 * proportion to the input whatever counts it declares. Strings in `out` point into `bytes`.
 * The caller calls msgpack_unpacked_destroy on `out`, whatever the result. */
bool unpack_checked(view_t bytes, msgpack_unpacked *out, GError **error);
