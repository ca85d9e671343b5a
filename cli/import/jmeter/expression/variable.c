#include "cli/import/jmeter/expression/variable.h"

enum { MAX_SUFFIXES = 2 };

/* An extractor that sets "id" also sets "id_1", "id_1_g1" and "id_matchNr". Returns whether the
 * plan sets the variable under any of its stems. */
static bool note_read(jmx_t *self, const char *name)
{
    jmx_survey_t *survey = self->survey;
    g_hash_table_add(survey->read, g_strdup(name));
    g_autofree char *stem = g_strdup(name);
    bool is_written = g_hash_table_contains(survey->written, name);
    char *last = strrchr(stem, '_');
    bool is_group = last && last[1] == 'g' && !last[2 + strspn(last + 2, G_CSET_DIGITS)];
    for (int cuts = 0; cuts < MAX_SUFFIXES && (last = strrchr(stem, '_')); cuts++) {
        *last = '\0';
        g_hash_table_add(survey->stems, g_strdup(stem));
        if (is_group)
            g_hash_table_add(survey->stems, g_strconcat(stem, "_g", NULL));
        is_written |= g_hash_table_contains(survey->written, stem);
    }
    return is_written;
}

bool jmx_is_read(const jmx_t *self, const char *name)
{
    return g_hash_table_contains(self->survey->read, name);
}

bool jmx_is_stem_read(const jmx_t *self, const char *stem)
{
    return self->survey->reads_by_name || g_hash_table_contains(self->survey->stems, stem);
}

const char *jmx_assign(jmx_t *self, const char *name)
{
    g_hash_table_add(self->survey->written, g_strdup(name));
    return writer_field(self->writer, "u.vars", name);
}

static jmx_value_t own_variable(jmx_t *self, const char *name, const jmx_value_t *first)
{
    jmx_group_t *group = self->group;
    const char *lua = writer_field(self->writer, "u.vars", name);
    group->has_variables = true;
    if (first && g_hash_table_add(group->seeded, g_strdup(name)))
        writer_add(self->writer, group->on_start, "%s = %s\n", lua, first->lua);
    return (jmx_value_t){.lua = lua, .when = VALUE_AT_USE};
}

jmx_value_t jmx_unset_value(jmx_t *self, const char *name)
{
    return jmx_literal(self, writer_format(self->writer, "${%s}", name));
}

jmx_value_t jmx_variable(jmx_t *self, const element_t *element, const char *name)
{
    static const char *const predefined[] = {"START.MS",     "START.YMD",       "START.HMS",
                                             "TESTSTART.MS", "__jmv_SAME_USER", NULL};
    const jmx_value_t *config = g_hash_table_lookup(self->config, name);
    bool may_be_written = note_read(self, name);
    if (self->group && strcmp(name, JMX_LAST_SAMPLE_OK) == 0)
        return own_variable(self, name, &(jmx_value_t){.lua = "\"true\""});
    if (self->group &&
        (config ? g_hash_table_contains(self->survey->written, name) : may_be_written))
        return own_variable(self, name, config);
    if (config)
        return *config;
    if (g_strv_contains(predefined, name))
        jmx_gap(self, element, "JMeter's own variable %s is not supported", name);
    else
        jmx_note(self, element, "nothing sets ${%s} in time, so it stays as text", name);
    return jmx_unset_value(self, name);
}

void jmx_read_by_name(jmx_t *self, const char *prefix)
{
    self->group->has_variables = true;
    g_autoptr(GList) names = NULL;
    GHashTableIter each;
    void *key;
    for (g_hash_table_iter_init(&each, self->config); g_hash_table_iter_next(&each, &key, NULL);)
        if (g_str_has_prefix(key, prefix) && !g_hash_table_contains(self->group->seeded, key))
            names = g_list_prepend(names, key);
    names = g_list_sort(names, (GCompareFunc)strcmp);
    for (const GList *name = names; name; name = name->next) {
        note_read(self, name->data);
        own_variable(self, name->data, g_hash_table_lookup(self->config, name->data));
    }
    note_read(self, prefix);
}

/* The plan's variables may be in throng.shared too. */
static const char *property_key(jmx_t *self, const char *name)
{
    return g_hash_table_contains(self->config, name)
               ? writer_format(self->writer, "property %s", name)
               : name;
}

jmx_value_t jmx_given_property(jmx_t *self, const element_t *element, jmx_value_t name)
{
    lua_writer_t *writer = self->writer;
    if (name.when != VALUE_LITERAL)
        return jmx_derived(name,
                           writer_format(writer, "throng.env[%s]", jmx_as_string(self, name)));
    const char *given = writer_field(writer, "throng.env", name.usual);
    bool is_set = g_hash_table_contains(self->survey->properties, name.usual);
    if (is_set && jmx_is_group(element))
        jmx_gap(self, element, "a schedule cannot wait for a setup group to set %s", name.usual);
    if (!is_set || !self->group)
        return jmx_derived(name, given);
    const char *shared = writer_field(writer, "throng.shared", property_key(self, name.usual));
    return (jmx_value_t){.lua = writer_format(writer, "%s or %s", shared, given),
                         .when = VALUE_AT_USE,
                         .shape = SHAPE_CHOICE};
}

const char *jmx_assign_property(jmx_t *self, const char *name)
{
    if (!self->group || strcmp(jmx_phase(self->group->element), "setup") != 0)
        return NULL;
    g_hash_table_add(self->survey->properties, g_strdup(name));
    return writer_string(self->writer, property_key(self, name));
}
