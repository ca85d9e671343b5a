#include "master/summary/dump.h"

#include <math.h>

#include "common/base/text.h"

/* It begins a string that is JSON already, and is in no valid UTF-8. */
#define VERBATIM '\xff'

static void append_thousandths(GString *out, uint64_t thousandths)
{
    text_append_count(out, thousandths / 1000);
    g_string_append_c(out, '.');
    uint64_t rest = thousandths % 1000;
    do
        g_string_append_c(out, (char)('0' + rest / 100));
    while ((rest = rest % 100 * 10) > 0);
}

json_t *dump_buckets(const histogram_t *histogram)
{
    g_autoptr(GString) out = g_string_new((char[]){VERBATIM, '[', 0});
    for (histogram_cursor_t at = {0}; histogram_next(histogram, &at);) {
        if (out->len > 2)
            g_string_append_c(out, ',');
        g_string_append_c(out, '[');
        append_thousandths(out, (uint64_t)at.value);
        g_string_append_c(out, ',');
        text_append_count(out, MIN(at.count, INT64_MAX));
        g_string_append_c(out, ']');
    }
    g_string_append_c(out, ']');
    return json_stringn_nocheck(out->str, out->len);
}

static int append_bytes(const char *bytes, size_t length, void *out)
{
    g_string_append_len(out, bytes, (gssize)length);
    return 0;
}

static void leave_to_jansson(GString *out, const json_t *value)
{
    json_dump_callback(value, append_bytes, out, JSON_ENCODE_ANY | JSON_REAL_PRECISION(15));
}

/* Most are microseconds, written as milliseconds. */
static void append_real(GString *out, const json_t *value)
{
    double real = json_real_value(value), thousandths = round(real * 1000);
    if (!signbit(real) && thousandths < 1e15 && thousandths / 1000 == real)
        append_thousandths(out, (uint64_t)thousandths);
    else
        leave_to_jansson(out, value);
}

static void append_key(GString *out, const char *key)
{
    size_t plain = 0;
    while (g_ascii_isprint(key[plain]) && key[plain] != '"' && key[plain] != '\\')
        plain++;
    if (key[plain]) {
        json_auto_t *text = json_string(key);
        leave_to_jansson(out, text);
        return;
    }
    g_string_append_c(out, '"');
    g_string_append_len(out, key, (gssize)plain);
    g_string_append_c(out, '"');
}

static void append_mark(GString *out, char mark, bool spaced)
{
    g_string_append_c(out, mark);
    if (spaced)
        g_string_append_c(out, ' ');
}

static void append_value(GString *out, const json_t *value, bool spaced);

static void append_object(GString *out, const json_t *object, bool spaced)
{
    size_t empty = g_string_append_c(out, '{')->len;
    json_t *members = (json_t *)object;
    for (void *at = json_object_iter(members); at; at = json_object_iter_next(members, at)) {
        if (out->len > empty)
            append_mark(out, ',', spaced);
        append_key(out, json_object_iter_key(at));
        append_mark(out, ':', spaced);
        append_value(out, json_object_iter_value(at), spaced);
    }
    g_string_append_c(out, '}');
}

static void append_array(GString *out, const json_t *array, bool spaced)
{
    g_string_append_c(out, '[');
    for (size_t i = 0; i < json_array_size(array); i++) {
        if (i > 0)
            append_mark(out, ',', spaced);
        append_value(out, json_array_get(array, i), spaced);
    }
    g_string_append_c(out, ']');
}

static void append_value(GString *out, const json_t *value, bool spaced)
{
    if (json_is_object(value))
        append_object(out, value, spaced);
    else if (json_is_array(value))
        append_array(out, value, spaced);
    else if (json_is_real(value))
        append_real(out, value);
    else if (json_is_integer(value) && json_integer_value(value) >= 0)
        text_append_count(out, (uint64_t)json_integer_value(value));
    else if (json_is_null(value))
        g_string_append(out, "null");
    else if (json_is_string(value) && json_string_value(value)[0] == VERBATIM)
        g_string_append(out, json_string_value(value) + 1);
    else
        leave_to_jansson(out, value);
}

void dump_spaced(GString *out, const json_t *value)
{
    append_value(out, value, true);
}

GString *dump_compact(const json_t *value)
{
    GString *out = g_string_new(NULL);
    append_value(out, value, false);
    return out;
}
