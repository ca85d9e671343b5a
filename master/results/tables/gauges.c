#include "master/results/tables/gauges.h"

#include "master/summary/values.h"

enum { MAX_SERIES = 50, SERIES_POINTS = 360, BRIEF_POINTS = 10 };

typedef struct {
    name_table_key_t key;
    level_t whole;
    int64_t last_second;
    level_t *points; /* SERIES_POINTS from the start of the run, or NULL */
    int64_t width;   /* of a point, in seconds */
} gauge_entry_t;

static void entry_clear(void *entry)
{
    g_free(((gauge_entry_t *)entry)->points);
}

name_table_t *gauge_table_new(const plan_t *plan, size_t max_names)
{
    static const name_table_type_t type = {
        sizeof(gauge_entry_t), entry_clear, {0, {NAME_TABLE_TEXT(NAME_TABLE_OTHER)}}};
    name_table_t *self = name_table_new(&type, max_names);
    plan_spare_names(plan, SCOPE_METRIC, self);
    return self;
}

static void add_point(gauge_entry_t *gauge, const level_t *level, int64_t second)
{
    for (; second / gauge->width >= SERIES_POINTS; gauge->width *= 2) {
        for (size_t i = 1; i < SERIES_POINTS; i++) {
            level_merge(&gauge->points[i / 2], &gauge->points[i]);
            gauge->points[i] = (level_t){0};
        }
    }
    level_merge(&gauge->points[second / gauge->width], level);
}

void gauge_table_add(name_table_t *self, const delta_t *delta, int64_t second)
{
    for (size_t i = 0; i < delta_count(delta, DELTA_GAUGES); i++) {
        const delta_metric_t *record = delta_at(delta, DELTA_GAUGES, i);
        gauge_entry_t *gauge = name_table_get(self, &(name_table_key_t){0, {record->name}});
        if (!gauge->points && name_table_count(self) <= MAX_SERIES) {
            gauge->points = g_new0(level_t, SERIES_POINTS);
            gauge->width = 1;
        }
        level_t level = record->level;
        if (gauge->points)
            add_point(gauge, &level, second);
        /* One worker's report may come after another's of a later second. */
        if (second < gauge->last_second)
            level.last = gauge->whole.last;
        gauge->last_second = MAX(gauge->last_second, second);
        level_merge(&gauge->whole, &level);
    }
}

static json_t *with_level(json_t *json, const level_t *level)
{
    value_set_count(json, "count", level->count);
    value_set_number(json, "last", level->last);
    value_set_number(json, "min", level->min);
    value_set_number(json, "mean", level_mean(level));
    value_set_number(json, "max", level->max);
    return json;
}

static json_t *series_json(const gauge_entry_t *gauge, const summary_range_t *range)
{
    json_t *points = json_array();
    int64_t last = gauge->last_second / gauge->width;
    double end = clock_seconds(range->from) + clock_seconds(range->duration);
    for (int64_t i = range->brief ? MAX(last + 1 - BRIEF_POINTS, 0) : 0; i <= last; i++) {
        if (gauge->points[i].count == 0)
            continue;
        double start = (double)(i * gauge->width);
        json_t *point = json_pack("{sfsf}", "time_s", start, "width_s",
                                  CLAMP(end - start, 0, (double)gauge->width));
        json_array_append_new(points, with_level(point, &gauge->points[i]));
    }
    return points;
}

json_t *gauge_table_json(const name_table_t *self, const summary_range_t *range)
{
    g_autoptr(GPtrArray) sorted = name_table_sorted(self, name_table_compare_texts);
    json_t *rows = json_array();
    for (size_t i = 0; i < sorted->len; i++) {
        const gauge_entry_t *gauge = sorted->pdata[i];
        json_t *row =
            with_level(json_pack("{ss}", "name", gauge->key.texts[0].data), &gauge->whole);
        if (gauge->points)
            value_set(row, "series", series_json(gauge, range));
        json_array_append_new(rows, row);
    }
    return rows;
}
