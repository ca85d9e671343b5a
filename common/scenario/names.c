#include "common/scenario/names.h"

#include "common/base/text.h"
#include "common/base/units.h"

enum {
    MAX_NAMES = 100000,
    /* Each suggestion compares a word with every name, so only the first lines get one. */
    SUGGEST_WITHIN_BYTES = 2000,
};

struct names {
    const char *noun;
    GPtrArray *names, *wheres;
    GHashTable *numbers;
};

names_t *names_new(const char *noun)
{
    names_t *self = g_new(names_t, 1);
    *self = (names_t){noun, g_ptr_array_new_null_terminated(1, g_free, TRUE),
                      g_ptr_array_new_with_free_func(g_free),
                      g_hash_table_new(g_str_hash, g_str_equal)};
    return self;
}

void names_destroy(names_t *self)
{
    g_hash_table_unref(self->numbers);
    g_ptr_array_unref(self->names);
    g_ptr_array_unref(self->wheres);
    g_free(self);
}

bool names_find(const names_t *self, const char *name, uint32_t *number)
{
    void *value = NULL;
    bool found = g_hash_table_lookup_extended(self->numbers, name, NULL, &value);
    *number = GPOINTER_TO_UINT(value);
    return found;
}

bool names_add(names_t *self, const char *name, const fields_t *declaration)
{
    uint32_t first;
    if (!fields_ok(declaration))
        return false;
    if (names_find(self, name, &first))
        return fields_fail(declaration, "duplicate name: there is already a %s \"%s\" at %s",
                           self->noun, name, (char *)self->wheres->pdata[first]);
    if (self->names->len == MAX_NAMES)
        return fields_fail(declaration, "one %s too many; the limit is %s", self->noun,
                           units_count(MAX_NAMES).text);
    char *copy = g_strdup(name);
    g_hash_table_insert(self->numbers, copy, GUINT_TO_POINTER(self->names->len));
    g_ptr_array_add(self->names, copy);
    g_ptr_array_add(self->wheres, g_strdup(declaration->where));
    return true;
}

void names_report_unknown(const names_t *self, const char *name, const char *where,
                          const char *subject, GString *problems)
{
    g_autofree char *printable = text_printable(view_of(name));
    g_string_append_printf(problems, "%s: %s unknown %s \"%s\"", where, subject, self->noun,
                           printable);
    if (problems->len < SUGGEST_WITHIN_BYTES) {
        g_autofree char *suggestion = fields_suggest(name, (const char **)self->names->pdata);
        g_string_append(problems, suggestion);
    }
    g_string_append_c(problems, '\n');
}

void names_report_cycles(const names_t *self, const graph_t *graph, const char *owner,
                         GString *problems)
{
    g_autoptr(GPtrArray) cycles = graph_cycles(graph);
    for (size_t i = 0; i < cycles->len; i++) {
        const GArray *cycle = cycles->pdata[i];
        const char *where = self->wheres->pdata[g_array_index(cycle, uint32_t, 0)];
        g_string_append_printf(problems, "%s: %s%sdependency cycle among %ss: ", where, owner,
                               *owner ? ": " : "", self->noun);
        for (size_t j = 0; j < cycle->len; j++) {
            g_string_append(problems, self->names->pdata[g_array_index(cycle, uint32_t, j)]);
            g_string_append(problems, j + 1 < cycle->len ? " -> " : "\n");
        }
    }
}
