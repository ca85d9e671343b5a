/* A comparison as text. */
#pragma once

#include <jansson.h>
#include <stdio.h>

void comparison_print(FILE *out, const json_t *comparison);

/* For a pull request, and short enough for a comment on one. The caller frees it with g_free. */
char *comparison_markdown(const json_t *comparison);
