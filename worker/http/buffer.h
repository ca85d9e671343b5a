/* Bytes that are borrowed while they come in one piece, and copied only when they must last. */
#pragma once

#include "worker/http/headers.h"

/* A buffer that grew past this is not kept for the next request. */
#define HTTP_KEPT_BUFFER_BYTES 65536

typedef struct {
    view_t view;
    GString *copy;
} http_buffer_t;

/* Stops borrowing. After changing the string that it returns, set `view` again. */
static inline GString *http_buffer_own(http_buffer_t *self)
{
    if (!self->copy)
        self->copy = g_string_new(NULL);
    if (self->view.data != self->copy->str) {
        http_text_append(g_string_truncate(self->copy, 0), self->view);
        self->view = http_text_of(self->copy);
    }
    return self->copy;
}

static inline void http_buffer_add(http_buffer_t *self, view_t more)
{
    if (self->view.length == 0) {
        self->view = more;
        return;
    }
    http_text_append(http_buffer_own(self), more);
    self->view = http_text_of(self->copy);
}

static inline void http_buffer_free(http_buffer_t *self)
{
    if (self->copy)
        g_string_free(g_steal_pointer(&self->copy), TRUE);
}

static inline void http_buffer_empty(http_buffer_t *self)
{
    self->view = HTTP_LITERAL("");
    if (self->copy && self->copy->allocated_len > HTTP_KEPT_BUFFER_BYTES)
        http_buffer_free(self);
}
