#include "cli/import/jmeter/expression/variable.h"

/* An extractor that sets "id" also sets "id_1", "id_g1" and "id_matchNr". */
static bool may_be_written(const jmx_t *self, const char *name)
{
    g_autofree char *stem = g_strdup(name);
    for (int cuts = 0; cuts < 3; cuts++) {
        char *last = strrchr(stem, '_');
        if (g_hash_table_contains(self->survey->written, stem))
            return true;
        if (last)
            *last = '\0';
    }
    return false;
}

const char *jmx_assign(jmx_t *self, const char *name, bool surely)
{
    g_hash_table_add(self->survey->written, g_strdup(name));
    if (surely && self->group->conditions == 0)
        g_hash_table_add(self->group->set, g_strdup(name));
    return writer_field(self->writer, "u.vars", name);
}

jmx_value_t jmx_variable(jmx_t *self, const element_t *element, const char *name)
{
    lua_writer_t *writer = self->writer;
    const jmx_value_t *config = g_hash_table_lookup(self->config, name);
    g_hash_table_add(self->survey->read, g_strdup(name));
    if (config && !(self->group && g_hash_table_contains(self->survey->written, name)))
        return *config;
    /* JMeter leaves a reference as it is until the variable is set. */
    jmx_value_t first = config ? *config : jmx_literal(self, writer_format(writer, "${%s}", name));
    if (!self->group || !(config || may_be_written(self, name))) {
        builder_note(self->builder,
                     writer_format(writer, "line %ld: nothing sets ${%s}, so it stays as text",
                                   element->line, name));
        return first;
    }
    const char *lua = writer_field(writer, "u.vars", name);
    if (g_hash_table_add(self->group->set, g_strdup(name)))
        writer_add(writer, self->group->on_start, "%s = %s\n", lua, first.lua);
    return (jmx_value_t){.lua = lua, .when = VALUE_AT_USE};
}
