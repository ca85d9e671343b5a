/* "ul > li a" becomes descendant::a[ancestor::li[parent::ul]]. With the last element first, each
 * match is found once and in order, where a path would have libxml2 merge sets in quadratic time.
 */
#include "worker/script/html/selector.h"

#include <stdint.h>

enum { MAX_LENGTH = 2000, MAX_NESTING = 8, MAX_ESCAPE_DIGITS = 6 };

typedef struct {
    const char *at;
    bool is_html;
    int nesting;
    const char *fault; /* what was wanted at `at`; after the first, nothing more is read */
    GPtrArray *texts;
} reader_t;

typedef struct {
    const char *name;       /* of the element, or "*" */
    const char *predicates; /* each in its brackets */
} step_t;

static const char *keep(reader_t *self, char *text)
{
    g_ptr_array_add(self->texts, text);
    return text;
}

#define FORMAT(self, ...) keep(self, g_strdup_printf(__VA_ARGS__))

static const char *expected(reader_t *self, const char *what)
{
    self->fault = self->fault ? self->fault : what;
    return "";
}

static bool skip(reader_t *self, const char *text)
{
    bool is_there = !self->fault && g_ascii_strncasecmp(self->at, text, strlen(text)) == 0;
    self->at += is_there ? strlen(text) : 0;
    return is_there;
}

static bool skip_spaces(reader_t *self)
{
    size_t count = self->fault ? 0 : strspn(self->at, " \t\r\n");
    self->at += count;
    return count > 0;
}

static void require(reader_t *self, const char *text)
{
    skip_spaces(self);
    if (!skip(self, text))
        expected(self, FORMAT(self, "\"%s\"", text));
}

static void read_character(reader_t *self, GString *out)
{
    bool is_escaped = self->at[0] == '\\' && self->at[1];
    self->at += is_escaped;
    if (!is_escaped || !g_ascii_isxdigit(*self->at)) {
        g_string_append_c(out, *self->at++);
        return;
    }
    gunichar point = 0;
    for (int i = 0; i < MAX_ESCAPE_DIGITS && g_ascii_isxdigit(*self->at); i++)
        point = 16 * point + (gunichar)g_ascii_xdigit_value(*self->at++);
    g_string_append_unichar(out, point && g_unichar_validate(point) ? point : 0xfffd);
    skip(self, " ");
}

static bool sees_word(const reader_t *self)
{
    char c = *self->at;
    return !self->fault && (g_ascii_isalnum(c) || c == '-' || c == '_' || c == '\\' || c & 0x80);
}

static const char *read_word(reader_t *self)
{
    if (!sees_word(self))
        return expected(self, "a name");
    GString *word = g_string_new(NULL);
    while (sees_word(self))
        read_character(self, word);
    return keep(self, g_string_free(word, FALSE));
}

static const char *read_value(reader_t *self)
{
    const char quote[] = {*self->at, '\0'};
    if (!skip(self, "\"") && !skip(self, "'"))
        return sees_word(self) ? read_word(self) : expected(self, "a value in quotes");
    GString *value = g_string_new(NULL);
    while (*self->at && *self->at != quote[0])
        read_character(self, value);
    require(self, quote);
    return keep(self, g_string_free(value, FALSE));
}

/* XPath has no escapes. */
static const char *literal(reader_t *self, const char *text)
{
    if (!strchr(text, '\''))
        return FORMAT(self, "'%s'", text);
    GString *pieces = g_string_new(text);
    g_string_replace(pieces, "'", "',\"'\",'", 0);
    return FORMAT(self, "concat('%s')", keep(self, g_string_free(pieces, FALSE)));
}

static const char *read_name(reader_t *self)
{
    const char *name = read_word(self);
    if (self->is_html)
        name = keep(self, g_ascii_strdown(name, -1));
    bool is_plain = g_ascii_isalpha(name[0]) &&
                    !name[strspn(name, G_CSET_a_2_z G_CSET_A_2_Z G_CSET_DIGITS "-_")];
    return is_plain ? name : FORMAT(self, "*[name()=%s]", literal(self, name));
}

static const char *has_word(reader_t *self, const char *subject, const char *word)
{
    if (!*word || strpbrk(word, " \t\r\n"))
        return "false()";
    return FORMAT(self, "contains(%s,%s) and contains(concat(' ',normalize-space(%s),' '),%s)",
                  subject, literal(self, word), subject, literal(self, FORMAT(self, " %s ", word)));
}

static const char *compare(reader_t *self, const char *subject, char how, const char *value)
{
    const char *text = literal(self, value);
    if (how == '=')
        return FORMAT(self, "%s=%s", subject, text);
    if (how == '|')
        return FORMAT(self, "starts-with(concat(%s,'-'),concat(%s,'-'))", subject, text);
    if (how == '~' || !*value)
        return has_word(self, subject, value);
    if (how == '$')
        return FORMAT(self, "substring(%s,string-length(%s)-string-length(%s)+1)=%s", subject,
                      subject, text, text);
    return FORMAT(self, "%s(%s,%s)", how == '^' ? "starts-with" : "contains", subject, text);
}

static const char *read_attribute(reader_t *self)
{
    skip_spaces(self);
    const char *name = read_name(self);
    skip_spaces(self);
    if (skip(self, "]"))
        return FORMAT(self, "@%s", name);
    char how = *self->at;
    self->at += !self->fault && how && strchr("~|^$*", how);
    require(self, "=");
    skip_spaces(self);
    const char *value = read_value(self), *subject = ".";
    skip_spaces(self);
    if (skip(self, "i")) {
        value = keep(self, g_ascii_strdown(value, -1));
        subject = "translate(.,'" G_CSET_A_2_Z "','" G_CSET_a_2_z "')";
    }
    require(self, "]");
    return FORMAT(self, "@%s[%s]", name, compare(self, subject, how, value));
}

static long read_number(reader_t *self, long fallback)
{
    skip_spaces(self);
    long sign = skip(self, "-") ? -1 : 1;
    skip(self, "+");
    skip_spaces(self);
    if (self->fault || !g_ascii_isdigit(*self->at))
        return sign * fallback;
    guint64 number = g_ascii_strtoull(self->at, (char **)&self->at, 10);
    return sign * (long)MIN(number, INT32_MAX);
}

/* Whether an+b, for some n, is one more than the number of those siblings. */
static const char *read_position(reader_t *self, const char *siblings)
{
    long step = 2, offset = skip(self, "odd");
    if (!offset && !skip(self, "even")) {
        const char *start = self->at;
        step = read_number(self, 1);
        if (self->at == start && g_ascii_tolower(*start) != 'n')
            return expected(self, "a position such as 2 or 2n+1");
        if (!skip(self, "n"))
            return step == 1 ? FORMAT(self, "not(%s[1])", siblings)
                             : FORMAT(self, "%s[%ld] and not(%s[%ld])", siblings, step - 1,
                                      siblings, step);
        offset = read_number(self, 0);
    }
    const char *distance = FORMAT(self, "(count(%s) + 1 - %ld)", siblings, offset);
    return step == 0 ? FORMAT(self, "%s=0", distance)
                     : FORMAT(self, "%s mod %ld=0 and %s * %ld>=0", distance, step, distance, step);
}

/* Of :first-child, :nth-last-of-type(2) and the rest; NULL for another name. */
static const char *read_place(reader_t *self, const char *name, const char *element)
{
    bool of_type = g_str_has_suffix(name, "-of-type");
    if (!of_type && !g_str_has_suffix(name, "-child"))
        return NULL;
    if (of_type && g_str_equal(element, "*"))
        return expected(self, "an element's name before it");
    const char *kind =
        keep(self, g_strndup(name, strlen(name) - strlen(of_type ? "-of-type" : "-child")));
    const char *before = FORMAT(self, "preceding-sibling::%s", of_type ? element : "*");
    const char *after = FORMAT(self, "following-sibling::%s", of_type ? element : "*");
    if (g_str_equal(kind, "first") || g_str_equal(kind, "last"))
        return FORMAT(self, "not(%s[1])", kind[0] == 'f' ? before : after);
    if (g_str_equal(kind, "only"))
        return FORMAT(self, "not(%s[1] or %s[1])", before, after);
    if (!g_str_equal(kind, "nth") && !g_str_equal(kind, "nth-last"))
        return NULL;
    require(self, "(");
    skip_spaces(self);
    const char *condition = read_position(self, g_str_equal(kind, "nth") ? before : after);
    require(self, ")");
    return condition;
}

static const char *read_list(reader_t *self, bool is_relative);

static const char *read_argument(reader_t *self, const char *name)
{
    require(self, "(");
    skip_spaces(self);
    const char *condition = NULL;
    if (g_str_equal(name, "contains"))
        condition = FORMAT(self, "contains(.,%s)", literal(self, read_value(self)));
    else if (self->nesting++ == MAX_NESTING)
        return expected(self, "fewer brackets within brackets");
    else {
        condition = read_list(self, g_str_equal(name, "has"));
        self->nesting--;
    }
    require(self, ")");
    return g_str_equal(name, "not") ? FORMAT(self, "not(%s)", condition) : condition;
}

static const char *read_pseudo_class(reader_t *self, const char *element)
{
    static const char *const with_argument[] = {"not", "is", "where", "has", "contains", NULL};
    static const char *const states[][2] = {
        {"root", "not(parent::*)"},
        {"empty", "not(* or text())"},
        {"checked", "self::input/@checked or self::option/@selected"},
        {"disabled", "@disabled"},
        {"enabled", "not(@disabled) and (self::input or self::button or self::select or "
                    "self::textarea or self::option or self::optgroup or self::fieldset)"},
    };
    const char *start = self->at;
    const char *name = keep(self, g_ascii_strdown(read_word(self), -1));
    if (g_strv_contains(with_argument, name))
        return read_argument(self, name);
    for (size_t i = 0; i < G_N_ELEMENTS(states); i++)
        if (g_str_equal(name, states[i][0]))
            return states[i][1];
    const char *place = read_place(self, name, element);
    if (place)
        return place;
    self->at = start;
    return expected(self, "a known pseudo-class");
}

static step_t read_compound(reader_t *self)
{
    const char *start = self->at;
    step_t step = {!skip(self, "*") && sees_word(self) ? read_name(self) : "*", ""};
    for (;;) {
        const char *condition = NULL;
        if (skip(self, "#"))
            condition = FORMAT(self, "@id=%s", literal(self, read_word(self)));
        else if (skip(self, "."))
            condition = FORMAT(self, "@class[%s]", has_word(self, ".", read_word(self)));
        else if (skip(self, "["))
            condition = read_attribute(self);
        else if (skip(self, ":"))
            condition = read_pseudo_class(self, step.name);
        else
            break;
        step.predicates = FORMAT(self, "%s[%s]", step.predicates, condition);
    }
    if (self->at == start)
        expected(self, "a selector");
    return step;
}

/* The axis from a combinator's right side to its left, or the other way; NULL at the end. */
static const char *read_combinator(reader_t *self, bool forwards)
{
    static const char *const axes[][3] = {
        {">", "parent::", "child::"},
        {"+", "preceding-sibling::*[1]/self::", "following-sibling::*[1]/self::"},
        {"~", "preceding-sibling::", "following-sibling::"},
    };
    bool has_space = skip_spaces(self);
    for (size_t i = 0; i < G_N_ELEMENTS(axes); i++) {
        if (skip(self, axes[i][0])) {
            skip_spaces(self);
            return axes[i][1 + forwards];
        }
    }
    if (!has_space || strchr(",)", *self->at))
        return NULL;
    return forwards ? "descendant::" : "ancestor::";
}

/* The last element's step, with those before it as predicates. */
static const char *read_complex(reader_t *self)
{
    const char *text = NULL;
    for (const char *axis = ""; axis; axis = read_combinator(self, false)) {
        step_t step = read_compound(self);
        text = text ? FORMAT(self, "%s%s[%s%s[1]]", step.name, step.predicates, axis, text)
                    : FORMAT(self, "%s%s", step.name, step.predicates);
    }
    return text;
}

/* Within :has(), which looks forwards from its element. */
static const char *read_relative(reader_t *self, const char *axis)
{
    step_t step = read_compound(self);
    const char *next = read_combinator(self, true);
    return FORMAT(self, "%s%s%s%s[1]", axis ? axis : "descendant::", step.name, step.predicates,
                  next ? FORMAT(self, "[%s]", read_relative(self, next)) : "");
}

/* Selectors with commas between them, as a condition. */
static const char *read_list(reader_t *self, bool is_relative)
{
    const char *text = "";
    do {
        skip_spaces(self);
        const char *one = is_relative ? read_relative(self, read_combinator(self, true))
                                      : FORMAT(self, "self::%s", read_complex(self));
        text = FORMAT(self, "%s%s%s", text, *text ? " or " : "", one);
    } while (skip(self, ","));
    return text;
}

char *selector_to_xpath(const char *selector, bool is_html, GError **error)
{
    if (strlen(selector) > MAX_LENGTH || !g_utf8_validate(selector, -1, NULL)) {
        error_set(error, "it must be at most %d bytes of UTF-8", MAX_LENGTH);
        return NULL;
    }
    g_autoptr(GPtrArray) texts = g_ptr_array_new_with_free_func(g_free);
    reader_t self = {.at = selector, .is_html = is_html, .texts = texts};
    skip_spaces(&self);
    const char *step = strchr(selector, ',') ? FORMAT(&self, "*[%s]", read_list(&self, false))
                                             : read_complex(&self);
    if (*self.at)
        expected(&self, "the end");
    if (!self.fault)
        return g_strconcat("/descendant::", step, NULL);
    error_set(error, "expected %s at character %ld", self.fault,
              g_utf8_pointer_to_offset(selector, self.at) + 1);
    return NULL;
}
