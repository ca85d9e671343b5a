#include "cli/check/columns.h"
#include "cli/check/sections.h"
#include "common/base/text.h"

static void add_named(columns_t *rows, const char *source, const monitor_t *monitor)
{
    g_autoptr(GString) labels = g_string_new(NULL);
    for (char **label = monitor->labels; *label; label += 2)
        list_add(labels, "%s=\"%s\"", label[0], label[1]);
    g_autofree char *shown = text_printable(view_of(labels->str));
    columns_add(rows, "%s\t%s\t%s%s%s%s%s", source, monitor->name,
                monitor->rate ? "the rate of " : "", monitor->metric, *shown ? "{" : "", shown,
                *shown ? "}" : "");
}

void print_monitors(const plan_t *plan)
{
    columns_t *rows = columns_new();
    for (size_t i = 0; i < plan->monitor_count; i++) {
        const monitor_t *monitor = &plan->monitors[i];
        const char *source = plan->endpoints[monitor->endpoint].source;
        if (monitor->kind == MONITOR_NAMED)
            add_named(rows, source, monitor);
        else if (monitor->kind == MONITOR_CPU)
            columns_add(rows, "%s\tcpu, memory, ...\tall that is recognised there", source);
    }
    columns_print(rows, "Monitors, which the master scrapes each second");
}
