#include "master/monitor/exposition.h"

#include <math.h>

#define BLANKS " \t\r"

/* The text format counts milliseconds and OpenMetrics seconds; this is 1973, or the year 5138. */
#define LEAST_MILLISECONDS 1e11

struct exposition {
    exposition_sink_t sink;
    GString *line;
    size_t bytes, lines;
    bool has_sample;
};

exposition_t *exposition_new(exposition_sink_t sink)
{
    exposition_t *self = g_new(exposition_t, 1);
    *self = (exposition_t){.sink = sink, .line = g_string_new(NULL)};
    return self;
}

void exposition_free(exposition_t *self)
{
    g_string_free(self->line, TRUE);
    g_free(self);
}

static const char *skip_blanks(const char *at)
{
    return at + strspn(at, BLANKS);
}

static size_t name_length(const char *at)
{
    size_t length = 0;
    while (g_ascii_isalnum(at[length]) || at[length] == '_' || at[length] == ':' ||
           at[length] == '.')
        length++;
    return length;
}

/* Moves past name="value" and any comma. The value keeps its escapes. */
static bool take_label(const char **cursor, view_t *name, view_t *value)
{
    const char *at = skip_blanks(*cursor);
    *name = (view_t){at, name_length(at)};
    at = skip_blanks(at + name->length);
    if (name->length == 0 || *at != '=' || *(at = skip_blanks(at + 1)) != '"')
        return false;
    const char *start = ++at;
    for (; *at != '"'; at++) {
        at += *at == '\\';
        if (!*at)
            return false;
    }
    *value = (view_t){start, (size_t)(at - start)};
    at = skip_blanks(at + 1);
    *cursor = at + (*at == ',');
    return true;
}

char *exposition_label(const char *labels, const char *name)
{
    GString *text = g_string_new(NULL);
    for (view_t found, value; take_label(&labels, &found, &value);) {
        if (!view_equal(found, view_of(name)))
            continue;
        for (const char *at = value.data; at < value.data + value.length; at++) {
            bool escape = *at == '\\' && strchr("\\\"n", at[1]);
            at += escape;
            g_string_append_c(text, escape && *at == 'n' ? '\n' : *at);
        }
        break;
    }
    return g_string_free(text, FALSE);
}

static bool take_number(const char **cursor, double *number)
{
    char *end;
    *number = g_ascii_strtod(*cursor, &end);
    bool sound = end > *cursor && strchr(BLANKS, *end);
    *cursor = skip_blanks(end);
    return sound;
}

/* Reads what follows the name, and cuts the line at the end of the labels. */
static bool read_sample(char *rest, bool has_labels, exposition_sample_t *sample)
{
    const char *at = rest;
    sample->labels = has_labels ? rest : "";
    if (has_labels) {
        for (view_t name, value; take_label(&at, &name, &value);)
            continue;
        at = skip_blanks(at);
        if (*at != '}')
            return false;
        rest[at++ - rest] = '\0';
    }
    sample->timestamp = NAN;
    /* OpenMetrics may end a line with an exemplar, after a #. */
    if (!take_number(&at, &sample->value) ||
        (*at && *at != '#' && !take_number(&at, &sample->timestamp)))
        return false;
    if (fabs(sample->timestamp) >= LEAST_MILLISECONDS)
        sample->timestamp /= 1000;
    return !*at || *at == '#';
}

static bool read_line(exposition_t *self, GError **error)
{
    char *name = self->line->str + strspn(self->line->str, BLANKS);
    char *end = name + name_length(name), *rest = end + strspn(end, BLANKS);
    bool has_labels = *rest == '{', is_parted = has_labels || rest > end;
    self->lines++;
    if (end == name)
        return true;
    *end = '\0';
    bool wanted = self->sink.wants(self->sink.context, name);
    if (!wanted && self->has_sample)
        return true;
    exposition_sample_t sample = {.name = name};
    if (!is_parted || !read_sample(rest + has_labels, has_labels, &sample))
        return !wanted || error_set(error, "line %zu, of %s, is not in Prometheus's text format",
                                    self->lines, name);
    self->has_sample = true;
    return !wanted || self->sink.take(self->sink.context, &sample, error);
}

bool exposition_feed(exposition_t *self, view_t piece, GError **error)
{
    self->bytes += piece.length;
    if (self->bytes > EXPOSITION_MAX_BYTES)
        return error_set(error, "the reply is longer than %d MiB", EXPOSITION_MAX_BYTES >> 20);
    while (piece.length > 0) {
        const char *newline = memchr(piece.data, '\n', piece.length);
        size_t length = newline ? (size_t)(newline - piece.data) : piece.length;
        if (self->line->len + length > EXPOSITION_MAX_LINE)
            return error_set(error, "line %zu is longer than %d KiB", self->lines + 1,
                             EXPOSITION_MAX_LINE >> 10);
        g_string_append_len(self->line, piece.data, (gssize)length);
        if (!newline)
            break;
        if (!read_line(self, error))
            return false;
        g_string_truncate(self->line, 0);
        piece = (view_t){newline + 1, piece.length - length - 1};
    }
    return true;
}

bool exposition_finish(exposition_t *self, GError **error)
{
    return read_line(self, error) &&
           (self->has_sample || error_set(error, "the reply has no metrics in Prometheus's text "
                                                 "format; the usual path is /metrics"));
}
