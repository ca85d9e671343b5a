/* Writing to the paths that users give, which may be files, links, pipes or devices. */
#pragma once

#include "common/base/error.h"
#include "common/base/view.h"

/* Whether it can be written. Nothing is created or changed. */
bool output_file_check(const char *path, GError **error);

/* Whether writing again replaces what was written before, as it does not on a pipe. */
bool output_file_is_replaceable(const char *path);

/* Whether both paths name one file that exists. */
bool output_file_is_same(const char *a, const char *b);

/* Replaces a file atomically. A link, pipe or device is written through and stays what it is. */
bool output_file_write(const char *path, view_t content, GError **error);

/* A descriptor for writing from the start, which the caller closes; or -1, with errno set. */
int output_file_open(const char *path);
