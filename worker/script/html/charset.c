#include "worker/script/html/charset.h"

#include <errno.h>

#include "worker/http/headers.h"

#define WESTERN "windows-1252"

enum { DECLARATION_BYTES = 1024, MAX_CHARACTER_BYTES = 16 };

gunichar charset_western(uint8_t byte)
{
    static const uint16_t from_0x80[] = {
        0x20ac, 0x0081, 0x201a, 0x0192, 0x201e, 0x2026, 0x2020, 0x2021, 0x02c6, 0x2030, 0x0160,
        0x2039, 0x0152, 0x008d, 0x017d, 0x008f, 0x0090, 0x2018, 0x2019, 0x201c, 0x201d, 0x2022,
        0x2013, 0x2014, 0x02dc, 0x2122, 0x0161, 0x203a, 0x0153, 0x009d, 0x017e, 0x0178};
    return byte >= 0x80 && byte < 0xa0 ? from_0x80[byte - 0x80] : byte;
}

/* Takes all up to the end of `word`, in any letter case, off the text. */
static bool skip_past(view_t *text, const char *word)
{
    size_t length = strlen(word);
    for (size_t at = 0; at + length <= text->length; at++) {
        if ((text->data[at] | 0x20) == word[0] &&
            http_text_is((view_t){text->data + at, length}, word)) {
            *text = (view_t){text->data + at + length, text->length - at - length};
            return true;
        }
    }
    return false;
}

static bool has_word(view_t text, const char *word)
{
    return skip_past(&text, word);
}

static bool starts_with(view_t text, const char *start)
{
    return http_text_is((view_t){text.data, MIN(text.length, strlen(start))}, start);
}

/* The value of `key=` or `key="`; empty if there is none. */
static view_t find_label(view_t text, const char *key)
{
    if (!skip_past(&text, key) || !starts_with(text = http_text_trim(text), "="))
        return (view_t){0};
    const char *at = text.data + 1, *end = text.data + text.length;
    while (at < end && (*at == ' ' || *at == '"' || *at == '\''))
        at++;
    const char *start = at;
    while (at < end && (g_ascii_isalnum(*at) || *at == '-' || *at == '_'))
        at++;
    return (view_t){start, (size_t)(at - start)};
}

static view_t find_declaration(view_t body)
{
    body.length = MIN(body.length, DECLARATION_BYTES);
    view_t label = {0};
    while (body.length > 0 && label.length == 0) {
        http_text_cut(&body, '<');
        if (starts_with(body, "meta"))
            label = find_label(http_text_cut(&body, '>'), "charset");
        else if (starts_with(body, "?xml"))
            label = find_label(http_text_cut(&body, '>'), "encoding");
    }
    /* What could be read as ASCII is not UTF-16. */
    return starts_with(label, "utf-16") ? (view_t){0} : label;
}

/* Browsers read these labels as the larger charsets that pages really use. */
static void set_charset(content_t *self, view_t label)
{
    static const char *const meanings[][2] = {
        {"utf-8", ""},          {"utf8", ""},        {"iso-8859-1", WESTERN},
        {"iso8859-1", WESTERN}, {"latin1", WESTERN}, {"cp1252", WESTERN},
        {"us-ascii", WESTERN},  {"ascii", WESTERN},  {"iso-8859-9", "windows-1254"},
        {"gb2312", "gb18030"},  {"gbk", "gb18030"},  {"big5", "big5-hkscs"},
        {"shift_jis", "cp932"}, {"euc-kr", "cp949"}, {"ks_c_5601-1987", "cp949"},
        {"utf-16", "utf-16le"},
    };
    for (size_t i = 0; label.length > 0 && i < G_N_ELEMENTS(meanings); i++) {
        if (http_text_is(label, meanings[i][0]))
            label = view_of(meanings[i][1]);
    }
    for (size_t i = 0; i < MIN(label.length, sizeof self->charset - 1); i++)
        self->charset[i] = g_ascii_tolower(label.data[i]);
}

static content_kind_t kind_of(view_t type, view_t body)
{
    if (has_word(type, "json"))
        return CONTENT_TEXT;
    if (has_word(type, "html"))
        return CONTENT_HTML;
    if (has_word(type, "/xml") || has_word(type, "+xml") || starts_with(body, "<?xml"))
        return CONTENT_XML;
    if (type.length == 0 && starts_with(http_text_trim(body), "<"))
        return CONTENT_HTML;
    return starts_with(type, "text/") ? CONTENT_TEXT : CONTENT_OTHER;
}

content_t content_describe(view_t content_type, view_t body)
{
    static const char *const marks[][2] = {
        {"\xef\xbb\xbf", ""}, {"\xff\xfe", "utf-16le"}, {"\xfe\xff", "utf-16be"}};
    content_t self = {.kind = kind_of(http_text_cut(&content_type, ';'), body)};
    view_t label = find_label(content_type, "charset");
    if (self.kind == CONTENT_OTHER && label.length == 0)
        return self;
    if (label.length == 0 && self.kind != CONTENT_TEXT)
        label = find_declaration(body);
    for (size_t i = 0; body.length > 0 && body.data[0] & 0x80 && i < G_N_ELEMENTS(marks); i++) {
        if (starts_with(body, marks[i][0])) {
            self.bom_length = strlen(marks[i][0]);
            label = view_of(marks[i][1]);
        }
    }
    set_charset(&self, label);
    return self;
}

static view_t decode_western(view_t text, buffer_t *store)
{
    uint8_t all = 0;
    for (size_t i = 0; i < text.length; i++)
        all |= (uint8_t)text.data[i];
    if (all < 0x80)
        return text;
    buffer_reserve(store, 3 * text.length);
    char *out = store->data;
    for (size_t i = 0; i < text.length; i++) {
        if (text.data[i] & 0x80)
            out += g_unichar_to_utf8(charset_western((uint8_t)text.data[i]), out);
        else
            *out++ = text.data[i];
    }
    store->length = (size_t)(out - store->data);
    return buffer_view(store);
}

/* Writes a stand-in for the start of `rest`, and returns how many bytes of it that covers. */
typedef size_t replace_fn(view_t rest, buffer_t *out);

static view_t convert(const char *to, const char *from, view_t text, replace_fn *replace,
                      buffer_t *store)
{
    GIConv converter = g_iconv_open(to, from);
    if ((intptr_t)converter == -1)
        return text;
    view_t rest = text;
    for (bool has_ended = false; !has_ended;) {
        buffer_grow(store, rest.length + MAX_CHARACTER_BYTES);
        span_t room = buffer_room(store);
        has_ended = rest.length == 0; /* a last call closes any shift sequence */
        size_t result = g_iconv(converter, has_ended ? NULL : (char **)&rest.data, &rest.length,
                                &room.data, &room.length);
        store->length = (size_t)(room.data - store->data);
        if (result == (size_t)-1 && errno != E2BIG && rest.length > 0) {
            size_t skipped = replace(rest, store);
            skipped = MIN(skipped, rest.length);
            rest = (view_t){rest.data + skipped, rest.length - skipped};
        }
    }
    g_iconv_close(converter);
    return buffer_view(store);
}

static size_t replace_byte(G_GNUC_UNUSED view_t rest, buffer_t *out)
{
    buffer_append(out, HTTP_LITERAL("\xef\xbf\xbd"));
    return 1;
}

static size_t replace_character(view_t rest, buffer_t *out)
{
    gunichar character = g_utf8_get_char_validated(rest.data, (gssize)rest.length);
    if (!g_unichar_validate(character)) {
        buffer_append(out, (view_t){rest.data, 1});
        return 1;
    }
    char reference[MAX_CHARACTER_BYTES];
    g_snprintf(reference, sizeof reference, "&#%u;", character);
    buffer_append(out, view_of(reference));
    return (size_t)g_unichar_to_utf8(character, NULL);
}

view_t content_text(const content_t *self, view_t body, buffer_t *store)
{
    view_t text = {body.data + self->bom_length, body.length - self->bom_length};
    if (!self->charset[0])
        return text;
    return g_str_equal(self->charset, WESTERN)
               ? decode_western(text, store)
               : convert("utf-8", self->charset, text, replace_byte, store);
}

view_t charset_encode(const char *charset, view_t text, buffer_t *store)
{
    if (!charset[0] || g_str_has_prefix(charset, "utf-"))
        return text;
    return convert(charset, "utf-8", text, replace_character, store);
}
