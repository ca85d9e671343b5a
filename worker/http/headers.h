/* The text of HTTP heads. */
#pragma once

#include "worker/http/client.h"

#define HTTP_LITERAL(text) ((view_t){"" text, sizeof(text) - 1})

/* Compares with a name in any letter case. */
static inline bool http_text_is(view_t text, const char *name)
{
    return text.length == strlen(name) && g_ascii_strncasecmp(text.data, name, text.length) == 0;
}

/* A request is written in many short pieces, for which GLib's own call is several times slower. */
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

/* The first value of that name. Its data is NULL if there is none. */
view_t http_head_find(view_t head, const char *name);

/* How much of `more` completes the head that `start` began; 0 if the blank line is yet to come. */
size_t http_head_end(view_t start, view_t more);
