#include "cli/import/jmeter/timer.h"

#include "cli/import/jmeter/expression/expression.h"

bool jmx_is_timer(const element_t *element)
{
    static const char *const types[] = {"ConstantTimer", "UniformRandomTimer",
                                        "GaussianRandomTimer", "ConstantThroughputTimer", NULL};
    return g_strv_contains(types, element->type);
}

static const char *pacing(jmx_t *self, const element_t *timer)
{
    static const char *const this_thread[] = {"", "0", "calcMode.1", NULL};
    jmx_value_t each_minute = jmx_number(self, timer, "throughput");
    if (!g_strv_contains(this_thread, element_text(timer, "calcMode"))) {
        jmx_gap(self, timer,
                "a throughput shared by threads must be written as the group's `rate`");
        return "0";
    }
    if (strcmp(each_minute.lua, "0") == 0)
        return "0";
    return writer_format(self->writer, "pace(u, %s, 60 / %s)", jmx_slot(self, timer, timer),
                         each_minute.lua);
}

static const char *delay_of(jmx_t *self, const element_t *timer)
{
    if (element_is(timer, "ConstantThroughputTimer"))
        return pacing(self, timer);
    const char *delay = jmx_seconds(self, jmx_number(self, timer, "ConstantTimer.delay"));
    const char *range = jmx_seconds(self, jmx_number(self, timer, "RandomTimer.range"));
    if (strcmp(range, "0") == 0)
        return delay;
    if (element_is(timer, "GaussianRandomTimer"))
        return writer_format(self->writer, "gaussian(%s, %s)", delay, range);
    if (strcmp(delay, "0") == 0)
        return writer_format(self->writer, "math.random() * %s", range);
    return writer_format(self->writer, "%s + math.random() * %s", delay, range);
}

const char *jmx_wait(jmx_t *self, const char *more)
{
    GPtrArray *terms = writer_list(self->writer);
    for (guint i = 0; i < self->scope->len; i++) {
        const element_t *element = self->scope->pdata[i];
        const char *delay = jmx_is_timer(element) ? delay_of(self, element) : "0";
        if (strcmp(delay, "0") != 0)
            writer_push(terms, delay);
    }
    if (more && strcmp(more, "0") != 0)
        writer_push(terms, more);
    if (terms->len == 0)
        return "";
    return writer_format(self->writer, "u:sleep(%s)\n", writer_join(self->writer, terms, " + "));
}
