#include "worker/script/html/parser.h"

#include "worker/script/html/entities.h"

typedef struct {
    const char *at, *end;
    tree_t *tree;
    bool has_controls; /* CR or NUL, which text does not keep */
} parser_t;

typedef enum { TEXT_RAW, TEXT_CONTENT, TEXT_ATTRIBUTE } text_kind_t;

static bool is_space(char c)
{
    return c == ' ' || c == '\n' || c == '\t' || c == '\r' || c == '\f';
}

static bool sees(const parser_t *self, const char *text)
{
    size_t length = strlen(text);
    return (size_t)(self->end - self->at) >= length && memcmp(self->at, text, length) == 0;
}

static bool skip(parser_t *self, const char *text)
{
    bool is_there = sees(self, text);
    self->at += is_there ? strlen(text) : 0;
    return is_there;
}

static void skip_spaces(parser_t *self)
{
    while (self->at < self->end && is_space(*self->at))
        self->at++;
}

static view_t advance_to(parser_t *self, const char *place)
{
    view_t passed = {self->at, (size_t)((place ? place : self->end) - self->at)};
    self->at += passed.length;
    return passed;
}

/* Returns what comes before `mark`, or all the rest, and goes past both. */
static view_t take_until(parser_t *self, const char *mark)
{
    view_t passed =
        advance_to(self, memmem(self->at, (size_t)(self->end - self->at), mark, strlen(mark)));
    skip(self, mark);
    return passed;
}

static const char *keep_text(const parser_t *self, view_t text, text_kind_t kind)
{
    bool is_plain =
        kind == TEXT_RAW || !(self->has_controls || memchr(text.data, '&', text.length));
    char *copy =
        tree_allocate(self->tree, (is_plain ? text.length : entities_room(text.length)) + 1);
    char *end = is_plain ? mempcpy(copy, text.data, text.length)
                         : entities_decode(text, kind == TEXT_ATTRIBUTE, copy);
    *end = '\0';
    return copy;
}

static bool ends_name(char c)
{
    return c <= '>' && (c == '>' || c == '/' || is_space(c));
}

static const char *take_name(parser_t *self, bool of_attribute)
{
    const char *end = self->at + 1;
    while (end < self->end && !ends_name(*end) && !(of_attribute && *end == '='))
        end++;
    view_t name = advance_to(self, end);
    char *copy = tree_allocate(self->tree, name.length + 1);
    for (size_t i = 0; i < name.length; i++)
        copy[i] = (char)(g_ascii_isupper(name.data[i]) ? name.data[i] | 0x20 : name.data[i]);
    copy[name.length] = '\0';
    return copy;
}

static const char *take_value(parser_t *self)
{
    skip_spaces(self);
    if (!skip(self, "="))
        return "";
    skip_spaces(self);
    if (skip(self, "\""))
        return keep_text(self, take_until(self, "\""), TEXT_ATTRIBUTE);
    if (skip(self, "'"))
        return keep_text(self, take_until(self, "'"), TEXT_ATTRIBUTE);
    const char *end = self->at;
    while (end < self->end && *end != '>' && !is_space(*end))
        end++;
    return keep_text(self, advance_to(self, end), TEXT_ATTRIBUTE);
}

/* Reads to the end of a tag, whose element may be NULL. False if the text ends first. */
static bool take_attributes(parser_t *self, xmlNode *element, bool *closes_itself)
{
    for (skip_spaces(self); self->at < self->end && !tree_is_full(self->tree); skip_spaces(self)) {
        *closes_itself = skip(self, "/>");
        if (*closes_itself || skip(self, ">"))
            return true;
        if (skip(self, "/"))
            continue;
        const char *name = take_name(self, true);
        const char *value = take_value(self);
        if (element)
            tree_add_attribute(self->tree, element, name, value);
    }
    return false;
}

static const char *find_end_tag(const parser_t *self, const char *name)
{
    size_t length = strlen(name);
    for (const char *at = self->at; (at = memmem(at, (size_t)(self->end - at), "</", 2)); at += 2) {
        if ((size_t)(self->end - at) > length + 2 &&
            g_ascii_strncasecmp(at + 2, name, length) == 0 && ends_name(at[length + 2]))
            return at;
    }
    return NULL;
}

static void read_start_tag(parser_t *self)
{
    const char *name = take_name(self, false);
    xmlNode *element = tree_new_element(self->tree, name);
    bool closes_itself = false;
    if (!take_attributes(self, element, &closes_itself))
        return;
    uint32_t flags = tree_start(self->tree, element, closes_itself);
    if (flags & TAG_SKIPS_NEWLINE) {
        skip(self, "\r");
        skip(self, "\n");
    }
    if (flags & (TAG_RAW_TEXT | TAG_ESCAPED_TEXT))
        tree_add_text(self->tree, keep_text(self, advance_to(self, find_end_tag(self, name)),
                                            flags & TAG_RAW_TEXT ? TEXT_RAW : TEXT_CONTENT));
}

static void read_end_tag(parser_t *self)
{
    const char *name = take_name(self, false);
    if (take_attributes(self, NULL, &(bool){false}))
        tree_end(self->tree, name);
}

static bool sees_letter(const parser_t *self)
{
    return self->at < self->end && g_ascii_isalpha(*self->at);
}

/* What follows a "<". Comments and declarations leave nothing in the tree. */
static void read_markup(parser_t *self)
{
    if (sees_letter(self)) {
        read_start_tag(self);
    } else if (skip(self, "/") && sees_letter(self)) {
        read_end_tag(self);
    } else if (sees(self, "!--")) {
        take_until(self, "-->");
    } else if (tree_is_in_foreign(self->tree) && skip(self, "![CDATA[")) {
        tree_add_text(self->tree, keep_text(self, take_until(self, "]]>"), TEXT_RAW));
    } else {
        take_until(self, ">");
    }
}

static const char *find_markup(const parser_t *self)
{
    for (const char *at = self->at; (at = memchr(at, '<', (size_t)(self->end - at))); at++) {
        if (at + 1 < self->end &&
            (g_ascii_isalpha(at[1]) || at[1] == '/' || at[1] == '!' || at[1] == '?'))
            return at;
    }
    return NULL;
}

tree_t *html_parse(view_t text)
{
    parser_t self = {text.data, text.data + text.length, tree_new(),
                     memchr(text.data, '\r', text.length) || memchr(text.data, '\0', text.length)};
    while (self.at < self.end && !tree_is_full(self.tree)) {
        view_t between = advance_to(&self, find_markup(&self));
        if (between.length > 0)
            tree_add_text(self.tree, keep_text(&self, between, TEXT_CONTENT));
        if (skip(&self, "<"))
            read_markup(&self);
    }
    return self.tree;
}
