/* A reply's userdata, for the file that makes it and the one that gives scripts its members. */
#pragma once

#include "worker/script/api/http/body.h"
#include "worker/script/api/http/reply.h"

typedef struct {
    sample_ref_t ref;
    view_t head, error;
    body_t body;
    uint64_t page_serial;
    uint32_t status_line_length, redirects_length; /* their bytes follow those of the head */
    bool awaits_reading; /* it came compressed, and no script has asked for its body */
    bool has_cache;      /* its environment is a table of the values made so far, by member */
    char bytes[];
} reply_t;

static inline bool reply_has_failed(const reply_t *self)
{
    return self->ref.sample.failure != FAILURE_NONE;
}

/* Returns why the request fails, or NULL. */
const char *reply_decode(reply_t *self, user_t *user);
