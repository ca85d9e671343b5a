#include "worker/http/headers.h"

static inline bool is_blank(char c)
{
    return c <= ' ' && (c == ' ' || c == '\t' || c == '\r' || c == '\n');
}

inline view_t http_text_cut(view_t *text, char separator)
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

inline view_t http_text_trim(view_t text)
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
        if (!g_ascii_isalnum(c) && c != '-' && (c == '\0' || !strchr("_!#$%&'*+.^`|~", c)))
            return false;
    }
    return text.length > 0;
}

/* A header goes on over any lines that begin with a space or a tab. */
static inline view_t cut_folded_line(view_t *head)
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

static void scan_length(http_head_facts_t *facts, view_t list)
{
    enum { MAX_DIGITS = 18 };
    do {
        view_t digits = http_text_trim(http_text_cut(&list, ','));
        int64_t length = 0;
        bool valid = digits.length > 0 && digits.length <= MAX_DIGITS;
        for (size_t i = 0; valid && i < digits.length; i++) {
            valid = g_ascii_isdigit(digits.data[i]);
            length = 10 * length + (digits.data[i] - '0');
        }
        facts->bad_length |= !valid || (facts->length >= 0 && facts->length != length);
        facts->length = valid ? length : -1;
    } while (list.length > 0);
}

static bool lists(view_t list, const char *word)
{
    while (list.length > 0)
        if (http_text_is(http_text_trim(http_text_cut(&list, ',')), word))
            return true;
    return false;
}

/* Takes the name and its colon off the line, if that is how it starts. */
static inline bool cut_name(view_t *line, const char *name)
{
    size_t length = strlen(name);
    if (line->length <= length || line->data[length] != ':' ||
        !http_text_is((view_t){line->data, length}, name))
        return false;
    *line = (view_t){line->data + length + 1, line->length - length - 1};
    return true;
}

static void scan_connection(http_head_facts_t *facts, view_t list)
{
    while (list.length > 0) {
        view_t word = http_text_trim(http_text_cut(&list, ','));
        facts->closes |= http_text_is(word, "close");
        facts->keeps_alive |= http_text_is(word, "keep-alive");
    }
}

/* Quicker than splitting every header of every reply. */
http_head_facts_t http_head_scan(view_t head)
{
    http_head_facts_t facts = {.length = -1};
    while (head.length > 0) {
        view_t line = cut_folded_line(&head);
        if (cut_name(&line, "content-length"))
            scan_length(&facts, line);
        else if (cut_name(&line, "connection"))
            scan_connection(&facts, line);
        else if (cut_name(&line, "transfer-encoding"))
            facts.chunked |= lists(line, "chunked");
        else if (cut_name(&line, "set-cookie"))
            facts.sets_cookies = true;
        else if (cut_name(&line, "content-encoding") && !facts.encoding.data)
            facts.encoding = http_text_trim(line);
    }
    return facts;
}
