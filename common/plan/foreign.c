#include "common/plan/foreign.h"

enum { EXAMINED_BYTES = 16384 };

#define START "\\A(?:\\xef\\xbb\\xbf)?\\s*"

bool foreign_refuse(const char *path, GBytes *content, GError **error)
{
    static const struct {
        const char *kind, *suffix, *pattern;
        bool can_be_imported;
    } formats[] = {
        {"a JMeter plan", ".jmx", START "(?:<[?!][^>]*>\\s*)*<jmeterTestPlan", true},
        {"a browser recording", ".har", START "\\{\\s*\"log\"\\s*:", true},
        {"a locustfile", "locustfile.py", "(?m)^(?:from|import) +locust\\b", false},
        {"a k6 script", NULL, "(?m)(?:\\bfrom|^import|\\brequire *\\() *[\"']k6[/\"']", false},
        {"a Python script", ".py", NULL, false},
        {"a JavaScript file", ".js", NULL, false},
    };
    size_t size;
    const char *text = g_bytes_get_data(content, &size);
    /* A scenario may quote any of them, and one that is named as Lua is taken to be Lua. */
    g_autofree char *start = g_strndup(size ? text : "", MIN(size, EXAMINED_BYTES));
    g_autofree char *name = g_ascii_strdown(path, -1);
    if (g_str_has_suffix(name, ".lua") || strstr(start, "require \"throng\""))
        return true;
    for (size_t i = 0; i < G_N_ELEMENTS(formats); i++) {
        if (!(formats[i].suffix && g_str_has_suffix(name, formats[i].suffix)) &&
            !(formats[i].pattern &&
              g_regex_match_simple(formats[i].pattern, start, G_REGEX_RAW, 0)))
            continue;
        if (!formats[i].can_be_imported)
            return error_set(error,
                             "%s is %s, and scenarios are Lua: docs/migrating.md shows the same "
                             "idioms side by side",
                             path, formats[i].kind);
        g_autofree char *quoted =
            strpbrk(path, " '\"$&;()*?") ? g_shell_quote(path) : g_strdup(path);
        return error_set(error,
                         "%s is %s; make a scenario of it with: throng import %s -o scenario.lua",
                         path, formats[i].kind, quoted);
    }
    return true;
}
