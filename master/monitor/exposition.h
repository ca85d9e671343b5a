/* Reads Prometheus's text format as it arrives, and keeps no more than a line of it. */
#pragma once

#include "common/base/error.h"
#include "common/base/view.h"

enum { EXPOSITION_MAX_BYTES = 32 << 20, EXPOSITION_MAX_LINE = 64 << 10 };

typedef struct {
    const char *name;
    const char *labels; /* as written after the opening brace, for exposition_label */
    double value;
    double timestamp; /* in seconds, or NAN */
} exposition_sample_t;

typedef struct {
    /* Only the lines of wanted metrics have to be well formed. */
    bool (*wants)(void *context, const char *name);
    bool (*take)(void *context, const exposition_sample_t *sample, GError **error);
    void *context;
} exposition_sink_t;

typedef struct exposition exposition_t;

exposition_t *exposition_new(exposition_sink_t sink);
void exposition_free(exposition_t *self);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(exposition_t, exposition_free)

/* No message repeats any of the text. */
bool exposition_feed(exposition_t *self, view_t piece, GError **error);
bool exposition_finish(exposition_t *self, GError **error);

/* A label's value without its escapes; "" if it is absent. The caller frees it. */
char *exposition_label(const char *labels, const char *name);
