#include "cli/import/jmeter/expression/format.h"

#include "common/base/view.h"

enum { MAX_DIGITS = 40 };

static const char *date_field(view_t letters)
{
    static const char *const fields[][2] = {
        {"yyyy", "%Y"}, {"uuuu", "%Y"}, {"YYYY", "%G"}, {"yy", "%y"},   {"MMMM", "%B"},
        {"MMM", "%b"},  {"MM", "%m"},   {"dd", "%d"},   {"EEEE", "%A"}, {"EEE", "%a"},
        {"HH", "%H"},   {"hh", "%I"},   {"mm", "%M"},   {"ss", "%S"},   {"SSS", "%L"},
        {"a", "%p"},    {"Z", "%z"},    {"z", "%Z"}};
    for (size_t i = 0; i < G_N_ELEMENTS(fields); i++)
        if (view_equal(letters, view_of(fields[i][0])))
            return fields[i][1];
    return NULL;
}

/* Steps over a quote, and copies a character that is quoted or not among the `special` ones. */
static bool take_text(const char **at, bool *quoted, const char *special, GString *format)
{
    if (**at == '\'' && *++*at != '\'') {
        *quoted = !*quoted;
        return true;
    }
    if (!*quoted && strchr(special, **at))
        return false;
    g_string_append_len(format, **at == '%' ? "%%" : *at, **at == '%' ? 2 : 1);
    ++*at;
    return true;
}

const char *jmx_date_format(lua_writer_t *writer, const char *pattern)
{
    g_autoptr(GString) format = g_string_new("");
    bool quoted = false;
    for (const char *at = pattern; *at;) {
        if (take_text(&at, &quoted, G_CSET_A_2_Z G_CSET_a_2_z, format))
            continue;
        size_t length = strspn(at, (char[]){*at, '\0'});
        const char *field = date_field((view_t){at, length});
        if (!field)
            return NULL;
        g_string_append(format, field);
        at += length;
    }
    return writer_string(writer, format->str);
}

const char *jmx_number_format(lua_writer_t *writer, const char *pattern)
{
    g_autoptr(GString) format = g_string_new("");
    bool quoted = false, has_digits = false;
    for (const char *at = pattern; *at;) {
        if (take_text(&at, &quoted, "#0,.;%", format))
            continue;
        size_t optional = strspn(at, "#"), width = strspn(at + optional, "0");
        at += optional + width;
        if (has_digits || optional + width == 0 || width > MAX_DIGITS || *at == 'E')
            return NULL;
        has_digits = true;
        g_string_append(format, width > 1 ? writer_format(writer, "%%0%zud", width) : "%d");
    }
    return writer_string(writer, g_string_append(format, has_digits ? "" : "%d")->str);
}
