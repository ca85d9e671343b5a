/* Reads a google.protobuf.FileDescriptorSet. */
#pragma once

#include "common/protobuf/schema.h"

/* The files may come in any order, and more than once. The schema keeps no pointer into `bytes`. */
protobuf_schema_t *protobuf_schema_load(view_t bytes, GError **error);
