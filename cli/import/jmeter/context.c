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

static bool is_inside(const element_t *element, const element_t *ancestor)
{
    while (element && element != ancestor)
        element = element->parent;
    return element != NULL;
}

const char *jmx_count(jmx_t *self, const element_t *element, const void *site, bool per_user)
{
    const char *slot = jmx_slot(self, element, site);
    if (per_user)
        return writer_format(self->writer, "count(u, %s)", slot);
    if (self->group_count > 1 && !is_inside(element, self->group->element))
        jmx_gap(self, element, "a counter cannot be shared by thread groups; each has its own");
    return writer_format(self->writer, "shared_count(u, %s, %s)", slot, self->group->users);
}
