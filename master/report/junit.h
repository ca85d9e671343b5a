/* A summary as JUnit XML, which fails exactly when the verdict is not `pass`. */
#pragma once

#include <glib.h>
#include <jansson.h>

/* The caller frees the string. */
GString *junit_report(const json_t *summary);
