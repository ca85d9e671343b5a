#include "common/base/option.h"

#include <math.h>
#include <string.h>

#include "common/base/units.h"

const option_t *option_find(const option_t *table, const char *name)
{
    for (const option_t *option = table; option->name; option++) {
        if (g_str_equal(option->name, name) || g_strcmp0(option->alias, name) == 0)
            return option;
    }
    return NULL;
}

static void *field_of(const option_t *option, void *target)
{
    return (char *)target + option->offset;
}

static units_text_t limit_text(const option_t *option, double limit)
{
    if (option->kind == OPTION_DURATION)
        return units_duration(llround(limit * SECOND));
    if (limit == floor(limit))
        return units_count(llround(limit));
    units_text_t out;
    g_snprintf(out.text, sizeof out.text, "%g", limit);
    return out;
}

static bool check_range(const option_t *option, double value, const char *text, GError **error)
{
    if (value < option->min)
        return error_set(error, "must be at least %s, not %s", limit_text(option, option->min).text,
                         text);
    if (option->max > option->min && value > option->max)
        return error_set(error, "must be at most %s, not %s", limit_text(option, option->max).text,
                         text);
    return true;
}

static int index_of(const char *const *words, const char *word)
{
    for (int i = 0; words[i]; i++) {
        if (g_ascii_strcasecmp(words[i], word) == 0)
            return i;
    }
    return -1;
}

static bool set_flag(bool *field, const char *text, GError **error)
{
    static const char *const no_and_yes[] = {"false", "true", "0",  "1", "no",
                                             "yes",   "off",  "on", NULL};
    int index = text ? index_of(no_and_yes, text) : 1;
    if (index < 0)
        return error_set(error, "\"%s\" is neither true nor false", text);
    *field = index % 2;
    return true;
}

static bool set_text(char **field, const char *text, GError **error)
{
    if (!*text)
        return error_set(error, "the value is empty");
    char *copy = g_strdup(text);
    g_free(*field);
    *field = copy;
    return true;
}

static bool set_integer(const option_t *option, int64_t *field, const char *text, GError **error)
{
    char *end;
    int64_t value = g_ascii_strtoll(text, &end, 10);
    if (end == text || *end)
        return error_set(error, "\"%s\" is not a whole number", text);
    if (!check_range(option, (double)value, text, error))
        return false;
    *field = value;
    return true;
}

static bool parse_number(const char *text, double *value, GError **error)
{
    char *end;
    *value = g_ascii_strtod(text, &end);
    if (end == text || *end || !isfinite(*value))
        return error_set(error, "\"%s\" is not a number", text);
    return true;
}

static bool set_number(const option_t *option, double *field, const char *text, GError **error)
{
    double value = 0;
    bool parsed = option->kind == OPTION_RATE ? units_parse_rate(text, &value, error)
                                              : parse_number(text, &value, error);
    if (!parsed || !check_range(option, value, text, error))
        return false;
    *field = value;
    return true;
}

static bool set_duration(const option_t *option, usec_t *field, const char *text, GError **error)
{
    usec_t value;
    if (!units_parse_duration(text, &value, error) ||
        !check_range(option, clock_seconds(value), text, error))
        return false;
    *field = value;
    return true;
}

static bool set_choice(const option_t *option, int *field, const char *text, GError **error)
{
    int index = index_of(option->choices, text);
    if (index < 0) {
        g_autofree char *choices = g_strjoinv(", ", (char **)option->choices);
        return error_set(error, "\"%s\" is not one of %s", text, choices);
    }
    *field = index;
    return true;
}

static bool add_words(GPtrArray *list, const char *text, GError **error)
{
    g_auto(GStrv) words = g_strsplit_set(text, ", ", -1);
    guint before = list->len;
    for (char **word = words; *word; word++) {
        if (**word)
            g_ptr_array_add(list, g_strdup(*word));
    }
    return list->len > before || error_set(error, "the value is empty");
}

static bool set_field(const option_t *option, void *field, const char *text, GError **error)
{
    switch (option->kind) {
    case OPTION_FLAG:
        return set_flag(field, text, error);
    case OPTION_TEXT:
    case OPTION_FILE:
        return set_text(field, text, error);
    case OPTION_INTEGER:
        return set_integer(option, field, text, error);
    case OPTION_NUMBER:
    case OPTION_RATE:
        return set_number(option, field, text, error);
    case OPTION_DURATION:
        return set_duration(option, field, text, error);
    case OPTION_CHOICE:
        return set_choice(option, field, text, error);
    case OPTION_WORDS:
        return add_words(*(GPtrArray **)field, text, error);
    case OPTION_LIST:
        g_ptr_array_add(*(GPtrArray **)field, g_strdup(text));
    }
    return true;
}

bool option_set(const option_t *option, void *target, const char *text, GError **error)
{
    if (set_field(option, field_of(option, target), text, error))
        return true;
    g_prefix_error(error, "--%s: ", option->name);
    return false;
}

bool option_repeats(const option_t *option)
{
    return option->kind == OPTION_LIST || option->kind == OPTION_WORDS;
}

void option_init_all(const option_t *table, void *target)
{
    for (const option_t *option = table; option->name; option++) {
        if (option_repeats(option))
            *(GPtrArray **)field_of(option, target) = g_ptr_array_new_with_free_func(g_free);
        if (option->fallback)
            option_set(option, target, option->fallback, NULL);
    }
}

void option_clear_all(const option_t *table, void *target)
{
    for (const option_t *option = table; option->name; option++) {
        if (option_repeats(option))
            g_clear_pointer((GPtrArray **)field_of(option, target), g_ptr_array_unref);
        else if (option->kind == OPTION_TEXT || option->kind == OPTION_FILE)
            g_clear_pointer((char **)field_of(option, target), g_free);
    }
}
