#include "cli/import/jmeter/scope.h"

#include "cli/import/jmeter/sampler/assertion.h"
#include "cli/import/jmeter/sampler/extractor.h"
#include "cli/import/jmeter/timer.h"

enum { MAX_IN_SCOPE = 500 };

bool jmx_applies_to_samplers(const element_t *element)
{
    static const char *const managers[] = {"HeaderManager", "CookieManager", "AuthManager", NULL};
    if (element_is(element, "ConfigTestElement"))
        return strcmp(element_text(element, "guiclass"), "HttpDefaultsGui") == 0 ||
               strcmp(element_text(element, "guiclass"), "") == 0;
    return g_strv_contains(managers, element->type) || jmx_is_timer(element) ||
           jmx_is_extractor(element) || jmx_is_assertion(element);
}

void jmx_enter(jmx_t *self, const element_t *element)
{
    for (guint i = 0; i < element->children->len && !self->failure; i++) {
        if (jmx_applies_to_samplers(element->children->pdata[i]))
            g_ptr_array_add(self->scope, element->children->pdata[i]);
        if (self->scope->len > MAX_IN_SCOPE)
            error_set(&self->failure, "%ld: more than %d elements apply to one sampler",
                      element->line, MAX_IN_SCOPE);
    }
}
