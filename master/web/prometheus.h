/* The status and summary in Prometheus's text format. */
#pragma once

#include <jansson.h>

#define PROMETHEUS_CONTENT_TYPE "text/plain; version=0.0.4; charset=utf-8"

/* Takes the answer to the master's `metrics` command. The caller frees the text. */
char *prometheus_text(const json_t *metrics);
