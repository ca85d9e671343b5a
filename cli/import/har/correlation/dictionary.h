/* Finds known values within a text, as they are or percent-encoded. */
#pragma once

#include "common/base/view.h"

enum { DICTIONARY_MIN_LENGTH = 8 }; /* a shorter value is not added */

typedef struct dictionary dictionary_t;

typedef struct {
    const char *name, *value;
    size_t length; /* in the text */
    bool is_encoded;
} dictionary_entry_t;

dictionary_t *dictionary_new(void);
void dictionary_destroy(dictionary_t **self);

/* The first name of a value stays. */
void dictionary_add(dictionary_t *self, const char *name, const char *value);

/* The longest that `text` starts with, or NULL. */
const dictionary_entry_t *dictionary_find(const dictionary_t *self, view_t text);
