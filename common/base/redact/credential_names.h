/* The one list of words that mark a name, such as a header's or a field's, as a credential's. */
#pragma once

#include "common/base/view.h"

typedef enum {
    CREDENTIAL_NO,
    CREDENTIAL_POSSIBLE, /* mostly something else: "code" */
    CREDENTIAL_LIKELY,   /* "session", "sort_key" */
    CREDENTIAL_SURE,     /* "password", "X-Api-Key" */
} credential_rank_t;

/* The name may be any bytes, in any letter case. Safe to call from any thread. */
credential_rank_t credential_name_rank(const char *name);

/* A PCRE pattern for names of that rank or higher, which the caller frees. It matches from the
 * telling word to the name's end, if that is within 40 bytes, and captures nothing. */
char *credential_name_pattern(credential_rank_t least);

/* The first offset from `from` at which such a pattern might match, or else the text's length.
 * This is many times faster than a search with the pattern. */
size_t credential_name_next_word(view_t text, size_t from);
