#include "cli/import/jmeter/sampler/processor.h"

#include "cli/import/jmeter/expression/expression.h"
#include "cli/import/jmeter/expression/script.h"
#include "cli/import/jmeter/expression/variable.h"

bool jmx_is_script(const element_t *element)
{
    return g_str_has_prefix(element->type, "JSR223") ||
           g_str_has_prefix(element->type, "BeanShell");
}

bool jmx_is_preprocessor(const element_t *element)
{
    if (element_is(element, "UserParameters"))
        return !element_flag(element, "UserParameters.per_iteration", false);
    return jmx_is_script(element) && g_str_has_suffix(element->type, "PreProcessor");
}

const char *jmx_user_parameters(jmx_t *self, const element_t *element)
{
    lua_writer_t *writer = self->writer;
    const GPtrArray *names = element_list(element, "UserParameters.names");
    const GPtrArray *users = element_list(element, "UserParameters.thread_values");
    GPtrArray *choices = writer_list(writer);
    const char *last = "";
    for (guint i = 0; i < users->len; i++) {
        const GPtrArray *values = element_list(users->pdata[i], "");
        GPtrArray *statements = writer_list(writer);
        for (guint j = 0; j < MIN(names->len, values->len); j++) {
            const char *value = jmx_string(self, values->pdata[j], "");
            writer_add(writer, statements, "%s = %s\n",
                       jmx_assign(self, jmx_fixed(self, names->pdata[j], "")), value);
        }
        last = writer_join(writer, statements, "");
        writer_push(choices, writer_function(writer, "", last));
    }
    if (choices->len <= 1)
        return last;
    return writer_format(writer, "in_turn(thread_number(u), %s)\n",
                         writer_tall_table(writer, choices));
}

static const char *language_of(const element_t *element)
{
    const char *language = element_text(element, "scriptLanguage");
    return g_str_has_prefix(element->type, "BeanShell") ? "beanshell"
           : *language                                  ? language
                                                        : "groovy";
}

void jmx_script_gap(jmx_t *self, const element_t *element)
{
    jmx_gap(self, element, "its script (%s) must be rewritten in Lua", language_of(element));
}

const char *jmx_script(jmx_t *self, const element_t *element)
{
    bool is_old = element_is(element, "BeanShellSampler");
    const char *text = element_text(element, is_old ? "BeanShellSampler.query" : "script");
    const char *file = element_text(element, is_old ? "BeanShellSampler.filename" : "filename");
    g_autoptr(GArray) parts = jmx_parts(self, element, text);
    const char *statements =
        *file ? NULL : jmx_script_statements(self, element, parts, language_of(element));
    if (!statements)
        jmx_script_gap(self, element);
    return statements ? statements : "";
}
