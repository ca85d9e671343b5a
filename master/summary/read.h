/* Reads the values of a summary. A key that is missing or null reads as 0, "" or an empty list. */
#pragma once

#include <glib.h>
#include <jansson.h>
#include <stdbool.h>
#include <stdint.h>

#include "common/base/exit_status.h"

enum { SUMMARY_FORMAT = 1 };

static inline double summary_number(const json_t *object, const char *key)
{
    return json_number_value(json_object_get(object, key));
}

static inline int64_t summary_count(const json_t *object, const char *key)
{
    return json_integer_value(json_object_get(object, key));
}

static inline const char *summary_text(const json_t *object, const char *key)
{
    const char *text = json_string_value(json_object_get(object, key));
    return text ? text : "";
}

static inline bool summary_flag(const json_t *object, const char *key)
{
    return json_is_true(json_object_get(object, key));
}

static inline bool summary_has(const json_t *object, const char *key)
{
    const json_t *value = json_object_get(object, key);
    return value && !json_is_null(value);
}

static inline size_t summary_length(const json_t *object, const char *key)
{
    return json_array_size(json_object_get(object, key));
}

static inline double summary_ratio(double part, double whole)
{
    return whole > 0 ? part / whole : 0;
}

static inline double summary_failure_rate(const json_t *row)
{
    return summary_ratio(summary_number(row, "failures"), summary_number(row, "count"));
}

static inline int64_t summary_sum(const json_t *object, const char *list, const char *key)
{
    uint64_t sum = 0;
    for (size_t i = 0; i < summary_length(object, list); i++)
        sum += (uint64_t)summary_count(json_array_get(json_object_get(object, list), i), key);
    return (int64_t)MIN(sum, INT64_MAX);
}

/* EXIT_PASS, EXIT_FAIL or EXIT_INVALID. */
static inline int summary_exit_status(const json_t *summary)
{
    const char *verdict = summary_text(summary, "verdict");
    if (g_str_equal(verdict, "pass"))
        return EXIT_PASS;
    return g_str_equal(verdict, "fail") ? EXIT_FAIL : EXIT_INVALID;
}

/* "METHOD name", "PROTOCOL name", or the name alone. The caller frees it. */
static inline char *summary_row_name(const json_t *row)
{
    const char *method = summary_text(row, summary_has(row, "protocol") ? "protocol" : "method");
    return g_strconcat(method, *method ? " " : "", summary_text(row, "name"), NULL);
}

/* for (EACH_IN(item, object, key)) sets `item` to each element of the list under `key`. */
#define EACH_IN(item, object, key)                                                                 \
    size_t item##_index = 0;                                                                       \
    ((item) = json_array_get(json_object_get(object, key), item##_index));                         \
    item##_index++
