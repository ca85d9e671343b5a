/* Writes a protobuf message of made-up values as a Lua expression. */
#pragma once

#include "cli/import/lua_writer.h"
#include "common/protobuf/schema.h"

const char *sample_message(lua_writer_t *writer, const protobuf_message_t *type);
