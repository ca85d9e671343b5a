/* Bytes that someone else owns, with no terminator. */
#pragma once

#include <stdbool.h>
#include <string.h>

typedef struct {
    const char *data;
    size_t length;
} view_t;

static inline view_t view_of(const char *text)
{
    return (view_t){text, strlen(text)};
}

static inline bool view_equal(view_t a, view_t b)
{
    return a.length == b.length && (a.length == 0 || memcmp(a.data, b.data, a.length) == 0);
}
