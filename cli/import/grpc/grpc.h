/* Writes a starter scenario for a gRPC server that has reflection. */
#pragma once

#include "cli/import/conversion.h"
#include "cli/import/grpc/reflection.h"

/* The path in `options` is the server's URL. The scenario expects what is appended to `set` in a
 * file beside it, named `set_name`. After a failure there is nothing to clear. */
bool grpc_import(const import_options_t *options, const reflection_options_t *server,
                 const char *set_name, GString *set, import_result_t *result, GError **error);
