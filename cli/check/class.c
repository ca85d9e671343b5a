/* One class: its settings, and its tasks with their shares or its two lists of steps. */
#include "cli/check/columns.h"
#include "cli/check/sections.h"
#include "common/base/text.h"
#include "common/base/units.h"

static void add_host(const plan_class_t *class, columns_t *rows)
{
    g_autoptr(GUri) uri = class->host ? g_uri_parse(class->host, G_URI_FLAGS_ENCODED, NULL) : NULL;
    g_autofree char *shown = uri ? g_uri_to_string_partial(uri, G_URI_HIDE_USERINFO) : NULL;
    columns_add(rows, "host\t%s", shown ? shown : "none yet: paths need -H URL");
}

static void add_wait(const plan_wait_t *wait, columns_t *rows)
{
    units_text_t min = units_duration(wait->min);
    if (wait->kind == WAIT_NONE)
        columns_add(rows, "wait\tnone");
    else if (wait->kind == WAIT_FUNCTION)
        columns_add(rows, "wait\tas long as its function says");
    else if (wait->kind == WAIT_PACING)
        columns_add(rows, "wait\tso that an iteration starts every %s", min.text);
    else if (wait->min == wait->max)
        columns_add(rows, "wait\t%s", min.text);
    else
        columns_add(rows, "wait\t%s to %s", min.text, units_duration(wait->max).text);
}

static void add_http(const plan_http_t *http, columns_t *rows)
{
    g_autoptr(GString) list = g_string_new(NULL);
    if (http->version == HTTP_VERSION_2)
        list_add(list, "HTTP/2");
    if (http->pool_size > 0)
        list_add(list, "a pool of %u for each worker", http->pool_size);
    if (!http->keep_alive)
        list_add(list, "no keep-alive");
    if (http->proxy)
        list_add(list, "through a proxy");
    if (http->insecure || http->ca)
        list_add(list, "%s", http->insecure ? "certificates not verified" : "its own CA");
    if (http->tls_min != PLAN_TLS_1_2 || http->tls_max != PLAN_TLS_1_3)
        list_add(list, "TLS %s to %s", plan_tls_version_names[http->tls_min],
                 plan_tls_version_names[http->tls_max]);
    if (http->ciphers)
        list_add(list, "its own ciphers");
    if (http->identity_count > 0)
        list_add(list, "%zu client certificate%s", http->identity_count,
                 text_plural((gint64)http->identity_count));
    if (http->resolve)
        list_add(list, "fixed addresses");
    for (char **address = http->source_addresses; address && *address; address++)
        list_add(list, "from %s", *address);
    if (list->len > 0)
        columns_add(rows, "http\t%s", list->str);
}

static void add_tasks(const plan_class_t *class, columns_t *rows)
{
    double total = 0;
    for (size_t i = 0; i < class->task_count; i++)
        total += class->tasks[i].weight;
    for (size_t i = 0; i < class->task_count; i++)
        columns_add(rows, "%s\t%.3g%%\t%s", i == 0 ? "tasks" : "",
                    100 * class->tasks[i].weight / total, class->tasks[i].name);
}

static char *describe_step(const plan_class_t *class, uint32_t index)
{
    GString *notes = g_string_new(NULL);
    graph_nodes_t before = graph_dependencies(class->step_graph, index);
    for (size_t i = 0; i < before.count; i++)
        list_add(notes, "%s%s", i == 0 ? "after " : "", class->steps[before.nodes[i]].name);
    if (class->steps[index].priority != 0)
        g_string_append_printf(notes, " (priority %d)", class->steps[index].priority);
    if (class->steps[index].always_run)
        g_string_append(notes, " (always runs)");
    return g_strchug(g_string_free(notes, FALSE));
}

/* The numbers give the order over both lists. */
static void add_step_list(const plan_class_t *class, bool independent, columns_t *rows)
{
    const char *label = independent ? "parallel" : "sequential";
    for (size_t i = 0; i < class->step_count; i++) {
        uint32_t step = class->step_order[i];
        if (graph_is_independent(class->step_graph, step) != independent)
            continue;
        g_autofree char *notes = describe_step(class, step);
        columns_add(rows, "%s\t%zu.\t%s\t%s", label, i + 1, class->steps[step].name, notes);
        label = "";
    }
    if (*label)
        columns_add(rows, "%s\tnone", label);
}

static bool is_in_a_group(const plan_t *plan, uint32_t index)
{
    for (const plan_group_t *group = plan->groups; group < plan->groups + plan->group_count;
         group++)
        for (size_t i = 0; i < group->class_count; i++)
            if (group->classes[i] == index)
                return true;
    return false;
}

void print_class(const plan_t *plan, uint32_t index)
{
    const plan_class_t *class = &plan->classes[index];
    columns_t *rows = columns_new();
    if (!is_in_a_group(plan, index))
        columns_add(rows, "note\tno group uses it, so it does not run");
    add_host(class, rows);
    add_http(&class->http, rows);
    add_wait(&class->wait, rows);
    if (class->on_start || class->on_stop)
        columns_add(rows, "hooks\t%s%s%s", class->on_start ? "on_start" : "",
                    class->on_start && class->on_stop ? ", " : "", class->on_stop ? "on_stop" : "");
    add_tasks(class, rows);
    if (class->step_count > 0) {
        columns_add(rows, "steps\t%s",
                    class->parallel ? "all that are ready run at once"
                                    : "one at a time, as numbered");
        add_step_list(class, false, rows);
        add_step_list(class, true, rows);
    }
    if (class->share.fixed_count > 0)
        columns_print(rows, "Class %s (fixed count %s)", class->name,
                      units_count(class->share.fixed_count).text);
    else
        columns_print(rows, "Class %s (weight %g)", class->name, class->share.weight);
}
