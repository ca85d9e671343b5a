#include "cli/commands/ctl/status.h"

#include <stdio.h>

#include "common/base/text.h"
#include "common/base/units.h"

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

static void print_worker(const json_t *worker, int id_width)
{
    g_autofree char *id = printable_at(worker, "id");
    g_autofree char *state = printable_at(worker, "state");
    g_autofree char *classes = describe_classes(worker);
    printf("%-*s  %-8s  %9s  %3.0f%%  %5.1f ms%s%s\n", id_width, id, state,
           units_count((int64_t)number_at(worker, "users")).text, number_at(worker, "cpu_percent"),
           number_at(worker, "loop_lag_ms"), *classes ? "  " : "", classes);
}

void ctl_status_print(const json_t *status)
{
    ctl_status_print_line(status);
    g_autofree char *classes = describe_classes(status);
    if (*classes)
        printf("Classes: %s\n", classes);
    const json_t *workers = json_object_get(status, "workers");
    if (json_array_size(workers) == 0)
        return;
    size_t width = strlen("Worker");
    for (size_t i = 0; i < json_array_size(workers); i++)
        width = MAX(width, strlen(string_at(json_array_get(workers, i), "id")));
    printf("\n%-*s  %-8s  %9s  %4s  %8s  %s\n", (int)width, "Worker", "State", "Users", "CPU",
           "Loop lag", "Classes");
    for (size_t i = 0; i < json_array_size(workers); i++)
        print_worker(json_array_get(workers, i), (int)width);
}
