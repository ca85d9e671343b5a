/* An HTTP sampler, with the defaults and managers that apply to it. */
#pragma once

#include "cli/import/jmeter/reply/subject.h"

typedef struct {
    const char *before; /* statements */
    const char *lua;    /* a call that returns the reply */
    jmx_reply_t reply;
    bool may_be_nil; /* there is then no sample to examine */
} jmx_call_t;

bool jmx_is_request(const element_t *element);
jmx_call_t jmx_request(jmx_t *self, const element_t *sampler, bool ignores_status);
