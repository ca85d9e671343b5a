#include "cli/import/jmeter/flow/scope.h"

#include "cli/import/jmeter/flow/data.h"
#include "cli/import/jmeter/sampler/processor.h"
#include "cli/import/jmeter/sampler/sampler.h"

enum { MAX_IN_SCOPE = 500 };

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

/* Listeners, recorders and the like send nothing to the target. */
static bool is_inert(const element_t *element)
{
    static const char *const types[] = {"DebugPostProcessor",
                                        "ProxyControl",
                                        "HttpMirrorControl",
                                        "ResultSaver",
                                        "Summariser",
                                        "WorkBench",
                                        "TestFragmentController",
                                        "BackendListener",
                                        "PrometheusListener",
                                        NULL};
    if (element_is(element, "DNSCacheManager"))
        return !element_flag(element, "DNSCacheManager.isCustomResolver", false) &&
               element_list(element, "DNSCacheManager.hosts")->len == 0;
    return element_is_among(element, types) || g_str_has_suffix(element->type, "Collector");
}

void jmx_check_known(jmx_t *self, const element_t *element)
{
    if (jmx_applies_to_samplers(element) || jmx_is_data(element) || is_inert(element) ||
        element_is(element, "Arguments"))
        return;
    if (jmx_is_sampler(element) || element_holds(element, jmx_is_sampler))
        jmx_gap(self, element, "it cannot run in this place");
    else if (jmx_is_script(element))
        jmx_script_gap(self, element);
    else
        jmx_gap(self, element, "this kind of element is not supported");
}
