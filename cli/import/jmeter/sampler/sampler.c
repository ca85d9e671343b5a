#include "cli/import/jmeter/sampler/sampler.h"

#include "cli/import/jmeter/expression/variable.h"
#include "cli/import/jmeter/reply/assertion.h"
#include "cli/import/jmeter/reply/extractor.h"
#include "cli/import/jmeter/sampler/processor.h"
#include "cli/import/jmeter/sampler/request.h"
#include "cli/import/jmeter/sampler/timer.h"
#include "cli/import/jmeter/sampler/websocket.h"

static bool is_script_of(const element_t *element, const char *kind)
{
    return jmx_is_script(element) && g_str_has_suffix(element->type, kind);
}

bool jmx_is_sampler(const element_t *element)
{
    return jmx_is_request(element) || jmx_is_websocket(element) ||
           is_script_of(element, "Sampler") || element_is(element, "DebugSampler") ||
           element_is(element, "TestAction");
}

bool jmx_applies_to_samplers(const element_t *element)
{
    static const char *const managers[] = {"HeaderManager", "CookieManager", "AuthManager",
                                           "CacheManager", NULL};
    if (element_is(element, "ConfigTestElement"))
        return strcmp(element_text(element, "guiclass"), "HttpDefaultsGui") == 0 ||
               strcmp(element_text(element, "guiclass"), "") == 0;
    return element_is_among(element, managers) || jmx_is_timer(element) ||
           jmx_is_preprocessor(element) || is_script_of(element, "PostProcessor") ||
           jmx_is_extractor(element) || jmx_is_assertion(element);
}

const char *jmx_before_sample(jmx_t *self, const char *more)
{
    GPtrArray *statements = writer_list(self->writer);
    for (guint i = 0; i < self->scope->len; i++) {
        const element_t *element = self->scope->pdata[i];
        if (jmx_is_preprocessor(element))
            writer_push(statements, jmx_is_script(element) ? jmx_script(self, element)
                                                           : jmx_user_parameters(self, element));
    }
    writer_push(statements, jmx_wait(self, more));
    return writer_join(self->writer, statements, "");
}

/* The place in the scope of the last assertion that ignores the status, or -1. */
static int last_reset(const jmx_t *self)
{
    int place = (int)self->scope->len - 1;
    while (place >= 0 && !jmx_ignores_status(self->scope->pdata[place]))
        place--;
    return place;
}

/* With no reply, only what was put right under the sampler can have been meant for it. */
static void check_needs_no_reply(jmx_t *self, const element_t *sampler, const element_t *element)
{
    bool reads_reply =
        jmx_is_extractor(element) && strcmp(element_text(element, "Sample.scope"), "variable") != 0;
    if (element->parent == sampler && (reads_reply || jmx_is_assertion(element)))
        jmx_gap(self, element, "its sampler has no reply to examine");
}

/* Post-processors run before assertions, and each kind from the outermost in. */
static const char *after_sample(jmx_t *self, const element_t *sampler, jmx_reply_t reply)
{
    const GPtrArray *scope = self->scope;
    GPtrArray *statements = writer_list(self->writer);
    for (guint i = 0; i < scope->len; i++) {
        if (reply == REPLY_NONE)
            check_needs_no_reply(self, sampler, scope->pdata[i]);
        if (jmx_is_extractor(scope->pdata[i]))
            writer_push(statements, jmx_extractor(self, scope->pdata[i], reply));
        else if (is_script_of(scope->pdata[i], "PostProcessor"))
            writer_push(statements, jmx_script(self, scope->pdata[i]));
    }
    for (guint i = (guint)MAX(last_reset(self), 0); reply != REPLY_NONE && i < scope->len; i++)
        if (jmx_is_assertion(scope->pdata[i]))
            writer_push(statements, jmx_assertion(self, scope->pdata[i], reply));
    if (jmx_is_read(self, JMX_LAST_SAMPLE_OK))
        writer_add(self->writer, statements, "%s = %s\n", jmx_assign(self, JMX_LAST_SAMPLE_OK),
                   reply == REPLY_NONE ? "\"true\"" : "tostring(r.ok)");
    return writer_join(self->writer, statements, "");
}

const char *jmx_sampler(jmx_t *self, const element_t *sampler)
{
    lua_writer_t *writer = self->writer;
    const char *before = jmx_before_sample(self, NULL);
    if (!jmx_is_request(sampler) && !jmx_is_websocket(sampler)) {
        const char *script = jmx_is_script(sampler) ? jmx_script(self, sampler) : "";
        return writer_format(writer, "%s%s%s", before, script,
                             after_sample(self, sampler, REPLY_NONE));
    }
    jmx_call_t call = jmx_is_request(sampler) ? jmx_request(self, sampler, last_reset(self) >= 0)
                                              : jmx_websocket(self, sampler);
    const char *after = after_sample(self, sampler, call.reply);
    if (call.may_be_nil && *after)
        after = writer_block(writer, "if r then", after, "end\n");
    return writer_format(writer, "%s%s%s%s\n%s", before, call.before,
                         writer_uses(after, "r") ? "r = " : "", call.lua, after);
}
