/* What extractors and assertions look at. */
#pragma once

#include "cli/import/jmeter/context.h"

/* What a sampler leaves in `r`. */
typedef enum {
    REPLY_NONE,
    REPLY_HANDSHAKE, /* of a WebSocket, as is the next */
    REPLY_MESSAGE,
    REPLY_HTTP,
    REPLY_PAGE, /* with its embedded resources */
} jmx_reply_t;

typedef enum { PART_OTHER, PART_BODY, PART_HEADERS, PART_URL, PART_CODE, PART_MESSAGE } jmx_part_t;

typedef struct {
    const char *lua; /* NULL, after a gap, if a scenario cannot see it */
    bool is_list;    /* of texts: one for each sample, redirects included */
} jmx_subject_t;

/* `scope` is the element's choice of samples or a variable, and `field` its name for the part. */
jmx_subject_t jmx_subject(jmx_t *self, const element_t *element, jmx_reply_t reply,
                          const char *scope, jmx_part_t part, const char *field);

/* Lua for a regular expression, or NULL if PCRE2 does not accept it. */
const char *jmx_regex(jmx_t *self, const element_t *element, const char *text);
