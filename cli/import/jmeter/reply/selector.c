#include "cli/import/jmeter/reply/selector.h"

#include "cli/import/jmeter/expression/expression.h"
#include "worker/script/html/selector.h"

/* jsoup takes any value of an attribute without quotes. */
static const char *with_quoted_values(jmx_t *self, const char *selector)
{
    g_autoptr(GRegex) bare =
        g_regex_new("(\\[[\\w:-]+[*^$]?=)((?:[^]['\"\\\\]|\\[\\w*\\])++)\\]", G_REGEX_RAW, 0, NULL);
    const char *quoted =
        writer_keep(self->writer, g_regex_replace(bare, selector, -1, 0, "\\1'\\2']", 0, NULL));
    return quoted ? quoted : selector;
}

const char *jmx_css_selector(jmx_t *self, const element_t *element, const char *text)
{
    jmx_value_t value = jmx_value(self, element, with_quoted_values(self, text));
    g_autoptr(GError) error = NULL;
    if (value.usual)
        g_free(selector_to_xpath(value.usual, true, &error));
    if (strstr(text, ":contains") || strstr(text, "~="))
        jmx_gap(self, element, "jsoup gives :contains and ~= a meaning of its own");
    else if (error)
        jmx_gap(self, element, "%s", error->message);
    else
        return jmx_as_string(self, value);
    return NULL;
}

const char *jmx_xpath_query(jmx_t *self, const element_t *element, const char *text)
{
    /* A call of anything but these, or a comparison or loop of the later versions. */
    static const char newer[] =
        "(?:'[^']*'|\"[^\"]*\"|\\$\\{[^}]*\\}|(?:text|node|comment|processing-instruction|last|"
        "position|count|id|"
        "local-name|namespace-uri|name|string|concat|starts-with|contains|substring(?:-before|-"
        "after)?|"
        "string-length|normalize-space|translate|boolean|not|true|false|lang|number|sum|floor|"
        "ceiling|round|and|or|div|mod)\\s*\\()(*SKIP)(*FAIL)|[\\w-]++\\s*\\(|\\s(?:eq|ne|lt|gt|le|"
        "ge|return)\\s|\\*:";
    if (!g_regex_match_simple(newer, text, G_REGEX_RAW, 0))
        return jmx_as_string(self, jmx_value(self, element, text));
    jmx_gap(self, element, "its query is more than XPath 1.0");
    return NULL;
}
