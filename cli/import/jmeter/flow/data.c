#include "cli/import/jmeter/flow/data.h"

#include <math.h>

#include "cli/import/jmeter/expression/expression.h"
#include "cli/import/jmeter/expression/format.h"
#include "cli/import/jmeter/expression/function.h"
#include "cli/import/jmeter/expression/variable.h"
#include "cli/import/jmeter/flow/csv.h"
#include "cli/import/jmeter/sampler/processor.h"
#include "cli/import/jmeter/sampler/sampler.h"

#define MAX_EXACT_NUMBER 9e15

static const char *number_format(jmx_t *self, const element_t *element, const char *property)
{
    const char *pattern = jmx_fixed(self, element, property);
    const char *format = jmx_number_format(self->writer, pattern);
    if (!format)
        jmx_gap(self, element, "the format %s is more than digits with text around them", pattern);
    return format ? format : "\"%d\"";
}

static const char *next_count(jmx_t *self, const element_t *element)
{
    lua_writer_t *writer = self->writer;
    bool per_user = element_flag(element, "CounterConfig.per_user", false);
    if (per_user && element_flag(element, "CounterConfig.reset_on_tg_iteration", false))
        writer_add(writer, self->group->on_iteration, "u[%s] = nil\n",
                   jmx_slot(self, element, element));
    jmx_value_t start = jmx_number(self, element, "CounterConfig.start");
    if (start.usual && fabs(g_ascii_strtod(start.usual, NULL)) > MAX_EXACT_NUMBER)
        jmx_gap(self, element, "its numbers have too many digits to be counted exactly");
    GPtrArray *arguments = writer_list(writer);
    writer_push(arguments, jmx_count(self, element, element, per_user));
    writer_push(arguments, start.lua);
    writer_push(arguments, jmx_number(self, element, "CounterConfig.incr").lua);
    if (*element_text(element, "CounterConfig.end"))
        writer_push(arguments, jmx_number(self, element, "CounterConfig.end").lua);
    const char *format = number_format(self, element, "CounterConfig.format");
    return writer_format(writer, "%s = string.format(%s, series(%s))\n",
                         jmx_assign(self, jmx_fixed(self, element, "CounterConfig.name")), format,
                         writer_join(writer, arguments, ", "));
}

static const char *next_random(jmx_t *self, const element_t *element)
{
    lua_writer_t *writer = self->writer;
    jmx_value_t seed = jmx_property(self, element, "randomSeed");
    if (seed.usual && *seed.usual)
        jmx_gap(self, element, "its seed does not give the numbers that it gives in JMeter");
    jmx_value_t low = jmx_property(self, element, "minimumValue");
    jmx_value_t high = jmx_property(self, element, "maximumValue");
    jmx_value_t drawn = jmx_random(self, low, high);
    if (low.usual && high.usual &&
        g_ascii_strtod(low.usual, NULL) > g_ascii_strtod(high.usual, NULL)) {
        jmx_note(self, element, "\"%s\" sets nothing, since its minimum is above its maximum",
                 element->label);
        return "";
    }
    const char *format = number_format(self, element, "outputFormat");
    const char *text = strcmp(format, "\"%d\"") == 0
                           ? jmx_as_string(self, drawn)
                           : writer_format(writer, "string.format(%s, %s)", format, drawn.lua);
    return writer_format(writer, "%s = %s\n",
                         jmx_assign(self, jmx_fixed(self, element, "variableName")), text);
}

typedef const char *data_fn(jmx_t *self, const element_t *element);

static data_fn *converter_of(const element_t *element)
{
    if (element_is(element, "CSVDataSet"))
        return jmx_next_row;
    if (element_is(element, "CounterConfig"))
        return next_count;
    if (element_is(element, "RandomVariableConfig"))
        return next_random;
    return element_is(element, "UserParameters") && !jmx_is_preprocessor(element)
               ? jmx_user_parameters
               : NULL;
}

bool jmx_is_data(const element_t *element)
{
    return converter_of(element) != NULL;
}

/* JMeter goes through them from the last to the first. */
const char *jmx_next_data(jmx_t *self, const element_t *controller)
{
    GPtrArray *statements = writer_list(self->writer);
    for (guint i = controller->children->len; i-- > 0;) {
        const element_t *child = controller->children->pdata[i];
        data_fn *convert = converter_of(child);
        if (convert)
            writer_push(statements, builder_mark(self->builder, convert(self, child)));
        else if (jmx_is_sampler(child))
            writer_push(statements, jmx_next_data(self, child));
    }
    return writer_join(self->writer, statements, "");
}
