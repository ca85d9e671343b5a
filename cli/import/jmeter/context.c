#include "cli/import/jmeter/context.h"

void jmx_gap(jmx_t *self, const element_t *element, const char *format, ...)
{
    va_list arguments;
    va_start(arguments, format);
    g_autofree char *reason = g_strdup_vprintf(format, arguments);
    va_end(arguments);
    /* An item of a collection is reported as the element that holds it. */
    while (element->parent && g_str_has_suffix(element->type, "Prop"))
        element = element->parent;
    builder_gap(self->builder, writer_format(self->writer, "line %ld: %s \"%s\": %s", element->line,
                                             element->type, element->label, reason));
}

void jmx_note(jmx_t *self, const element_t *element, const char *format, ...)
{
    va_list arguments;
    va_start(arguments, format);
    g_autofree char *text = g_strdup_vprintf(format, arguments);
    va_end(arguments);
    /* Its first place is enough. */
    if (strcmp(writer_unique(self->writer, "note", text, " "), text) == 0)
        builder_note(self->builder,
                     writer_format(self->writer, "line %ld: %s", element->line, text));
}

bool jmx_is_group(const element_t *element)
{
    return g_str_has_suffix(element->type, "ThreadGroup");
}

const char *jmx_phase(const element_t *group)
{
    if (element_is(group, "SetupThreadGroup"))
        return "setup";
    return element_is(group, "PostThreadGroup") ? "teardown" : "main";
}

const char *jmx_slot(jmx_t *self, const element_t *element, const void *site)
{
    const char *slot = g_hash_table_lookup(self->slots, site);
    if (!slot) {
        const char *name = writer_format(self->writer, "#%s", element->label);
        slot = writer_string(self->writer, writer_unique(self->writer, "slot", name, " "));
        g_hash_table_insert(self->slots, (void *)site, (void *)slot);
    }
    return slot;
}

const char *jmx_sharers(jmx_t *self, const element_t *element)
{
    if (self->group_count > 1 && !element_is_inside(element, self->group->element))
        jmx_gap(self, element, "a counter cannot be shared by thread groups; each has its own");
    return self->group->users;
}

const char *jmx_count(jmx_t *self, const element_t *element, const void *site, bool per_user)
{
    const char *slot = jmx_slot(self, element, site);
    if (per_user)
        return writer_format(self->writer, "count(u, %s)", slot);
    return writer_format(self->writer, "shared_count(u, %s, %s)", slot, jmx_sharers(self, element));
}

const element_t *jmx_manager(const jmx_t *self, const char *type)
{
    const element_t *found = NULL;
    for (guint i = 0; i < self->scope->len; i++) {
        const element_t *element = self->scope->pdata[i];
        /* Among those that stand side by side, the last one wins. */
        if (element_is(element, type) && (!found || found->parent == element->parent))
            found = element;
    }
    return found;
}
