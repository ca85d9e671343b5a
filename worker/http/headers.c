#include "worker/http/headers.h"

static bool is_blank(char c)
{
    return c == ' ' || c == '\t' || c == '\r' || c == '\n';
}

view_t http_text_cut(view_t *text, char separator)
{
    const char *found = text->length ? memchr(text->data, separator, text->length) : NULL;
    if (!found) {
        view_t all = *text;
        text->length = 0;
        return all;
    }
    view_t before = {text->data, (size_t)(found - text->data)};
    *text = (view_t){found + 1, text->length - before.length - 1};
    return before;
}

view_t http_text_trim(view_t text)
{
    while (text.length && is_blank(text.data[0]))
        text = (view_t){text.data + 1, text.length - 1};
    while (text.length && is_blank(text.data[text.length - 1]))
        text.length--;
    return text;
}

bool http_text_is_token(view_t text)
{
    for (size_t i = 0; i < text.length; i++) {
        char c = text.data[i];
        if (!g_ascii_isalnum(c) && (c == '\0' || !strchr("-_!#$%&'*+.^`|~", c)))
            return false;
    }
    return text.length > 0;
}

/* A header goes on over any lines that begin with a space or a tab. */
static view_t cut_folded_line(view_t *head)
{
    view_t line = http_text_cut(head, '\n');
    while (head->length && (head->data[0] == ' ' || head->data[0] == '\t'))
        line.length += 1 + http_text_cut(head, '\n').length;
    return line;
}

bool http_head_next(view_t *head, http_header_t *header)
{
    while (head->length) {
        view_t line = cut_folded_line(head);
        size_t length = line.length;
        header->name = http_text_cut(&line, ':');
        if (header->name.length > 0 && header->name.length < length) {
            header->value = http_text_trim(line);
            return true;
        }
    }
    return false;
}

view_t http_head_find(view_t head, const char *name)
{
    for (http_header_t header; http_head_next(&head, &header);)
        if (http_text_is(header.name, name))
            return header.value;
    return (view_t){0};
}

/* The byte `back` places before more.data[at], where `more` follows `start`. */
static int byte_before(view_t start, view_t more, size_t at, size_t back)
{
    if (at >= back)
        return more.data[at - back];
    return start.length >= back - at ? start.data[start.length - (back - at)] : 0;
}

size_t http_head_end(view_t start, view_t more)
{
    for (size_t at = 0; at < more.length; at++) {
        const char *found = memchr(more.data + at, '\n', more.length - at);
        if (!found)
            break;
        at = (size_t)(found - more.data);
        int last = byte_before(start, more, at, 1);
        if (last == '\n' || (last == '\r' && byte_before(start, more, at, 2) == '\n'))
            return at + 1;
    }
    return 0;
}
