/* The text of HTTP heads. */
#pragma once

#include <glib.h>
#include <stdint.h>

#include "common/base/view.h"

typedef struct {
    view_t name, value;
} http_header_t;

#define HTTP_LITERAL(text) ((view_t){"" text, sizeof(text) - 1})

/* Compares text in any letter case with a name in lower case. */
static inline bool http_text_is(view_t text, const char *name)
{
    if (text.length != strlen(name))
        return false;
    for (size_t i = 0; i < text.length; i++) {
        char c = text.data[i];
        if ((c >= 'A' && c <= 'Z' ? c - 'A' + 'a' : c) != name[i])
            return false;
    }
    return true;
}

/* Cookies are written in many short pieces, for which GLib's own call is several times slower. */
static inline void http_text_append(GString *out, view_t text)
{
    if (text.length == 0)
        return;
    size_t end = out->len + text.length;
    if (end >= out->allocated_len) {
        g_string_append_len(out, text.data, (gssize)text.length);
        return;
    }
    memcpy(out->str + out->len, text.data, text.length);
    out->str[end] = '\0';
    out->len = end;
}

static inline view_t http_text_of(const GString *text)
{
    return (view_t){text->str, text->len};
}

/* Takes what comes before `separator` off `text`, and the separator; or all, if there is none. */
view_t http_text_cut(view_t *text, char separator);

view_t http_text_trim(view_t text);

/* Whether it may be a method or a header's name. */
bool http_text_is_token(view_t text);

/* Takes the first header off `head`. False at the end. */
bool http_head_next(view_t *head, http_header_t *header);

/* The first value of that name, given in lower case. Its data is NULL if there is none. */
view_t http_head_find(view_t head, const char *name);

/* How much of `more` completes the head that `start` began; 0 if the blank line is yet to come. */
size_t http_head_end(view_t start, view_t more);

/* What the client itself needs to know from a reply's headers. */
typedef struct {
    int64_t length;  /* -1 if none is given */
    bool bad_length; /* not a number, or two that differ */
    bool chunked, closes, keeps_alive, sets_cookies;
    view_t encoding;
} http_head_facts_t;

http_head_facts_t http_head_scan(view_t head);
