#include "master/report/terminal/monitors.h"

#include "master/report/terminal/grid.h"
#include "master/summary/format.h"
#include "master/summary/read.h"

/* These are usually 0, and then say nothing. */
static bool is_quiet(const json_t *monitor)
{
    static const char *const troubles[] = {"cpu_steal", "listen_overflows", "retransmits",
                                           "conntrack", "disk_read",        "disk_write",
                                           NULL};
    return summary_has(monitor, "of") && summary_number(monitor, "max") == 0 &&
           g_strv_contains(troubles, summary_text(monitor, "name"));
}

static void add_value(grid_t *grid, const json_t *monitor, const char *key)
{
    if (summary_has(monitor, key))
        grid_add(grid, STYLE_PLAIN,
                 format_reading(summary_number(monitor, key), summary_text(monitor, "unit")).text);
    else
        grid_add(grid, STYLE_WARN, "no data");
}

void terminal_draw_monitors(screen_t *screen, const json_t *summary)
{
    static const grid_column_t columns[] = {{"Mean", 0}, {"Max", 0}, {0}};
    grid_t *grid = NULL;
    g_autofree char *title = NULL;
    const json_t *monitor;
    for (EACH_IN(monitor, summary, "monitors")) {
        g_autofree char *own = g_strconcat("Monitor ", summary_text(monitor, "source"), NULL);
        if (g_strcmp0(own, title) != 0) {
            if (grid)
                grid_finish(&grid, screen);
            screen_end_line(screen);
            g_free(title);
            title = g_steal_pointer(&own);
            grid = grid_new(title, columns);
        }
        if (is_quiet(monitor))
            continue;
        bool in_cores = g_str_equal(summary_text(monitor, "name"), "cpu") &&
                        g_str_equal(summary_text(monitor, "of"), "process");
        grid_add(grid, STYLE_PLAIN, in_cores ? "cpu (of one core)" : summary_text(monitor, "name"));
        add_value(grid, monitor, "mean");
        add_value(grid, monitor, "max");
    }
    if (grid)
        grid_finish(&grid, screen);
}
