/* Compiles a .proto file by running protoc. */
#pragma once

#include "common/base/clock.h"
#include "common/base/error.h"

/* The descriptor set of the file and all that it imports. Paths are relative to `directory`.
 * Imports are looked for in the NULL-terminated `import_paths`, if any, then in `directory`, and
 * then beside the file. This blocks for at most `time_limit`. */
GBytes *protoc_compile(const char *directory, const char *path, char *const *import_paths,
                       usec_t time_limit, GError **error);
