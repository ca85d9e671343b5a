#include "cli/commands/ctl/status.h"

#include <math.h>
#include <stdio.h>

#include "common/base/text.h"
#include "common/base/units.h"
#include "master/summary/format.h"
#include "master/summary/read.h"

enum { FEW_WORKERS = 16 };

static const char *string_at(const json_t *object, const char *key)
{
    const char *text = json_string_value(json_object_get(object, key));
    return text ? text : "";
}

static char *printable_at(const json_t *object, const char *key)
{
    return text_printable(view_of(string_at(object, key)));
}

static double number_at(const json_t *object, const char *key)
{
    return json_number_value(json_object_get(object, key));
}

const char *ctl_status_state(const json_t *status)
{
    return string_at(status, "state");
}

int64_t ctl_status_workers(const json_t *status)
{
    const json_t *workers = json_object_get(status, "workers");
    int64_t count = 0;
    for (size_t i = 0; i < json_array_size(workers); i++)
        count += !g_str_equal(string_at(json_array_get(workers, i), "state"), "lost");
    return count;
}

void ctl_status_print_line(const json_t *status)
{
    g_autofree char *state = printable_at(status, "state");
    g_autofree char *scenario = printable_at(status, "scenario");
    int64_t users = (int64_t)number_at(status, "users");
    int64_t workers = ctl_status_workers(status);
    printf("%s%s%s: %s user%s on %s worker%s\n", scenario, *scenario ? " is " : "", state,
           units_count(users).text, text_plural(users), units_count(workers).text,
           text_plural(workers));
}

/* "browser 8, buyer 2" */
static char *describe_classes(const json_t *owner)
{
    g_autoptr(GString) text = g_string_new(NULL);
    const char *name;
    json_t *count;
    json_object_foreach(json_object_get(owner, "classes"), name, count)
    {
        if (json_integer_value(count) > 0)
            g_string_append_printf(text, "%s%s %s", text->len ? ", " : "", name,
                                   units_count(json_integer_value(count)).text);
    }
    return text_printable(view_of(text->str));
}

/* A host's name, with what sets it apart. */
static char *label_of(const json_t *host)
{
    g_autoptr(GString) label = g_string_new(string_at(host, "name"));
    int64_t lost = (int64_t)number_at(host, "lost");
    if (lost > 0)
        g_string_append_printf(label, " (%s lost)", units_count(lost).text);
    if (json_is_true(json_object_get(host, "overloaded")))
        g_string_append(label, " (overloaded)");
    if (json_is_true(json_object_get(host, "slow")))
        g_string_append(label, " (slow)");
    return text_printable(view_of(label->str));
}

/* Of a host, or of a worker, which has neither workers nor a p95. */
static void print_row(const json_t *row, const char *label, int width)
{
    g_autofree char *state = printable_at(row, "state");
    g_autofree char *classes = describe_classes(row);
    bool measured = json_is_number(json_object_get(row, "p95_ms"));
    g_autofree char *p95 =
        measured ? g_strconcat(format_number(number_at(row, "p95_ms")).text, " ms", NULL)
                 : g_strdup("");
    int64_t workers = (int64_t)number_at(row, "workers");
    printf("%-*s  %-8s  %7s  %9s  %3.0f%%  %9s  %4.0f s  %5.1f ms%s%s\n", width, label, state,
           workers > 0 ? units_count(workers).text : "",
           units_count((int64_t)number_at(row, "users")).text, number_at(row, "cpu_percent"), p95,
           floor(number_at(row, "silent_s")), number_at(row, "loop_lag_ms"), *classes ? "  " : "",
           classes);
}

static void print_status(const json_t *status, bool each_worker)
{
    ctl_status_print_line(status);
    g_autofree char *classes = describe_classes(status);
    if (*classes)
        printf("Classes: %s\n", classes);
    g_autofree char *trouble = printable_at(json_object_get(status, "history"), "trouble");
    if (*trouble)
        printf("History: %s\n", trouble);
    const json_t *host, *worker;
    g_autoptr(GPtrArray) rows = g_ptr_array_new(), labels = g_ptr_array_new_with_free_func(g_free);
    for (EACH_IN(host, status, "hosts")) {
        g_ptr_array_add(rows, (json_t *)host);
        g_ptr_array_add(labels, label_of(host));
        for (EACH_IN(worker, status, "workers")) {
            if (!each_worker || !g_str_equal(string_at(worker, "host"), string_at(host, "name")))
                continue;
            g_autofree char *id = printable_at(worker, "id");
            g_ptr_array_add(rows, (json_t *)worker);
            g_ptr_array_add(labels, g_strconcat("  ", id, NULL));
        }
    }
    if (rows->len == 0)
        return;
    size_t width = strlen("Host");
    for (guint i = 0; i < labels->len; i++)
        width = MAX(width, strlen(labels->pdata[i]));
    printf("\n%-*s  %-8s  %7s  %9s  %4s  %9s  %6s  %8s  %s\n", (int)width, "Host", "State",
           "Workers", "Users", "CPU", "p95", "Silent", "Loop lag", "Classes");
    for (guint i = 0; i < rows->len; i++)
        print_row(rows->pdata[i], labels->pdata[i], (int)width);
}

void ctl_status_print(const json_t *status)
{
    print_status(status, summary_length(status, "workers") <= FEW_WORKERS);
}

void ctl_status_print_each_worker(const json_t *status)
{
    print_status(status, true);
}
