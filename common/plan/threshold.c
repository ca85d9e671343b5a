#include "common/plan/threshold.h"

#include <math.h>
#include <string.h>

#include "common/base/text.h"
#include "common/base/units.h"

#define MAX_WINDOW HOUR
#define LETTERS "abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ_"
#define DIGITS "0123456789."

/* The first options are the scopes. */
enum { OPTION_WINDOW = SCOPES, OPTION_ABORT, NO_OPTION };

static const char *const option_names[] = {SCOPE_NAMES, "window", "abort", NULL};

/* In the order of the measures, from MEASURE_MEAN. */
static const char *const measure_names[] = {
    "mean",      "max", "failure_rate", "iteration_failure_rate",
    "shortfall", "rps", "count",        "dropped",
    "capacity",  NULL};

/* Reads a decimal without a sign. Returns what follows it and any spaces, or NULL. */
static const char *read_number(const char *text, double *number)
{
    g_autofree char *digits = g_strndup(text, strspn(text, DIGITS));
    char *end;
    *number = g_ascii_strtod(digits, &end);
    if (end == digits || *end || !isfinite(*number))
        return NULL;
    text += strlen(digits);
    return text + strspn(text, " \t");
}

static bool is_number(const char *text, double *number)
{
    const char *rest = read_number(text, number);
    return rest && !*rest;
}

/* Other tools' names go by meaning, since by spelling "median" is nearest to "mean". */
static const char *nearest_measure(const char *name)
{
    static const char *const synonyms[][2] = {{"median", "p50"},
                                              {"med", "p50"},
                                              {"avg", "mean"},
                                              {"average", "mean"},
                                              {"error_rate", "failure_rate"}};
    for (size_t i = 0; i < G_N_ELEMENTS(synonyms); i++)
        if (g_ascii_strcasecmp(name, synonyms[i][0]) == 0)
            return synonyms[i][1];
    return g_ascii_strcasecmp(name, "min") == 0 ? NULL : text_nearest(name, measure_names);
}

static bool parse_measure(threshold_t *self, const char *name, GError **error)
{
    for (int i = 0; measure_names[i]; i++) {
        if (g_ascii_strcasecmp(name, measure_names[i]) == 0) {
            self->measure = MEASURE_MEAN + i;
            return true;
        }
    }
    if (g_ascii_tolower(name[0]) == 'p' && is_number(name + 1, &self->percentile)) {
        self->measure = MEASURE_PERCENTILE;
        return (self->percentile > 0 && self->percentile <= 100) ||
               error_set(error, "a percentile must be above 0 and at most 100, as in p99.9");
    }
    if (monitor_name_is_recognised(name))
        return error_set(error, "%s is a monitor; write \"max < LIMIT, metric=%s\"", name, name);
    const char *nearest = nearest_measure(name);
    if (nearest)
        return error_set(error, "unknown measure \"%s\"; did you mean \"%s\"?", name, nearest);
    return error_set(error,
                     "unknown measure \"%s\"; use a percentile such as p95, or mean, max, "
                     "failure_rate, iteration_failure_rate, shortfall, rps, count, dropped "
                     "or capacity",
                     name);
}

/* Dividing by 100 can miss the nearest double, and then 7 of 1,000 is not 0.7%. */
static double read_percent(const char *text)
{
    g_autofree char *scaled = g_strdup_printf("%.*se-2", (int)strspn(text, DIGITS), text);
    return g_ascii_strtod(scaled, NULL);
}

/* Reads "80%", "2GB", "512MiB", "10MB/s" or "5/s". */
static bool read_monitor_limit(threshold_t *self, const char *text)
{
    static const char prefixes[] = "KMGT";
    const char *unit = read_number(text, &self->limit);
    if (!unit || !*unit)
        return false;
    const char *prefix = strchr(prefixes, g_ascii_toupper(*unit));
    if (prefix) {
        bool binary = unit[1] == 'i';
        self->limit *= pow(binary ? 1024 : 1000, (double)(prefix - prefixes + 1));
        unit += 1 + binary;
    }
    if (g_str_equal(unit, "B") || g_str_equal(unit, "B/s"))
        self->unit = unit[1] ? MONITOR_BYTES_PER_S : MONITOR_BYTES;
    else if (!prefix && g_str_equal(unit, "/s"))
        self->unit = MONITOR_PER_S;
    else if (!prefix && g_str_equal(unit, "%"))
        self->unit = MONITOR_RATIO;
    if (self->unit == MONITOR_RATIO)
        self->limit = read_percent(text);
    return self->unit != MONITOR_LEVEL && isfinite(self->limit);
}

static bool parse_latency(threshold_t *self, const char *text, GError **error)
{
    usec_t latency;
    bool negative = *text == '-';
    self->has_no_unit = is_number(text + negative, &self->limit);
    if (self->has_no_unit) {
        self->limit *= negative ? -1 : 1;
        return true;
    }
    self->has_no_unit = read_monitor_limit(self, text);
    if (self->has_no_unit)
        return true;
    const char *unit = read_number(text, &self->limit);
    if (unit && (strspn(unit, "KkGg") > 0 || strchr(unit, 'b')))
        return error_set(error, "write a size as in 2GB, 512MiB or 10MB/s, with a capital B");
    if (!units_parse_duration(text, &latency, error))
        return false;
    self->limit = (double)latency / MILLISECOND;
    return true;
}

static bool parse_share(threshold_t *self, const char *text, GError **error)
{
    const char *unit = read_number(text, &self->limit);
    if (unit && g_str_equal(unit, "%") && self->limit <= 100) {
        self->limit = read_percent(text);
        return true;
    }
    /* Whoever writes "failure_rate < 1" for one percent would pass nearly any run. */
    if (g_str_equal(text, "1"))
        return error_set(error, "1 could be one percent or all: write 1%% or 100%%");
    return (unit && !*unit && self->limit <= 1) ||
           error_set(error, "\"%s\" is not a share such as 1%% or 0.01", text);
}

static bool parse_limit(threshold_t *self, const char *text, GError **error)
{
    if (!*text)
        return error_set(error, "a value must follow the comparison");
    if (threshold_is_latency(self))
        return parse_latency(self, text, error);
    if (threshold_is_share(self))
        return parse_share(self, text, error);
    if (self->measure == MEASURE_RPS || self->measure == MEASURE_CAPACITY)
        return units_parse_rate(text, &self->limit, error);
    return is_number(text, &self->limit) || error_set(error, "\"%s\" is not a number", text);
}

static bool parse_expression(threshold_t *self, GError **error)
{
    const char *sign = strpbrk(self->expression, "<>");
    if (!sign || sign == self->expression || sign[-1] == '=')
        return error_set(error, "write a measure, then <, <=, > or >=, then a value, as in "
                                "\"p95 < 300ms\"");
    bool or_equal = sign[1] == '=';
    if (*sign == '<')
        self->comparison = or_equal ? COMPARE_AT_MOST : COMPARE_BELOW;
    else
        self->comparison = or_equal ? COMPARE_AT_LEAST : COMPARE_ABOVE;
    g_autofree char *measure = g_strndup(self->expression, (size_t)(sign - self->expression));
    g_autofree char *limit = g_strdup(sign + 1 + or_equal);
    return parse_measure(self, g_strstrip(measure), error) &&
           parse_limit(self, g_strstrip(limit), error);
}

static int option_at(const char *text)
{
    text += strspn(text, " \t");
    size_t length = strspn(text, LETTERS);
    int option = 0;
    while (option < NO_OPTION && (strlen(option_names[option]) != length ||
                                  strncmp(text, option_names[option], length) != 0))
        option++;
    return option;
}

/* In the words of a check's label, only "name=" and "abort", however misspelt, are options. */
static bool ends_label(const char *word)
{
    static const char *const flags[] = {"abort", NULL};
    const char *after = word + strspn(word, LETTERS);
    g_autofree char *rest = g_strstrip(g_strndup(word, strcspn(word, ",")));
    return !*rest || after[strspn(after, " \t")] == '=' || text_nearest(rest, flags);
}

/* A comma inside a name belongs to the name, unless what follows reads as an option. */
static const char *end_of_option(const char *text)
{
    bool is_label = option_at(text) == SCOPE_CHECK;
    const char *comma = strchrnul(text, ',');
    for (; *comma; comma = strchrnul(comma + 1, ',')) {
        const char *word = comma + 1 + strspn(comma + 1, " \t");
        if (is_label ? ends_label(word)
                     : word > comma + 1 || option_at(word) != NO_OPTION ||
                           word[strspn(word, LETTERS)] == '=')
            break;
    }
    return comma;
}

static bool refuse_option(const char *text, GError **error)
{
    g_autofree char *name = g_strstrip(g_strndup(text, strcspn(text, "=")));
    const char *nearest = text_nearest(name, option_names);
    if (nearest)
        return error_set(error, "unknown option \"%s\"; did you mean \"%s\"?", name, nearest);
    g_autofree char *known = g_strjoinv(", ", (char **)option_names);
    return error_set(error, "unknown option \"%s\"; the options are %s", name, known);
}

static bool parse_option(threshold_t *self, char *text, GError **error)
{
    int option = option_at(text);
    char *value = strchr(text, '=');
    if (option == NO_OPTION)
        return refuse_option(text, error);
    if (option == OPTION_ABORT) {
        self->abort = !value || g_str_equal(g_strstrip(value + 1), "true");
        return self->abort || g_str_equal(value + 1, "false") ||
               error_set(error, "abort is true or false, not \"%s\"", value + 1);
    }
    if (!value || !*g_strstrip(++value))
        return error_set(error, "%s needs a value, as in %s=...", option_names[option],
                         option_names[option]);
    if (option == OPTION_WINDOW)
        return units_parse_duration(value, &self->window, error) &&
               (self->window > 0 || error_set(error, "a window cannot be 0"));
    if (self->filter.names[option])
        return error_set(error, "%s is given twice", option_names[option]);
    filter_set(&self->filter, (scope_t)option, value);
    return true;
}

static bool parse_options(threshold_t *self, const char *comma, GError **error)
{
    while (*comma) {
        const char *start = comma + 1;
        comma = end_of_option(start);
        g_autofree char *option = g_strndup(start, (size_t)(comma - start));
        if (*g_strstrip(option) && !parse_option(self, option, error))
            return false;
    }
    return true;
}

static bool check_with(threshold_t *self, const filter_t *scopes, GError **error)
{
    for (scope_t scope = 0; scope < SCOPES; scope++)
        if (scopes->names[scope])
            filter_set(&self->filter, scope, scopes->names[scope]);
    if (self->filter.names[SCOPE_STREAM] && !self->filter.names[SCOPE_OF] &&
        threshold_is_latency(self))
        filter_set(&self->filter, SCOPE_OF, "first_message");
    return threshold_check(self, error);
}

bool threshold_parse(threshold_t *self, const char *text, GError **error)
{
    return threshold_parse_scoped(self, text, &(filter_t){0}, error);
}

bool threshold_parse_scoped(threshold_t *self, const char *text, const filter_t *scopes,
                            GError **error)
{
    const char *comma = strchrnul(text, ',');
    *self = (threshold_t){.expression = g_strstrip(g_strndup(text, (size_t)(comma - text)))};
    bool parsed = *comma && g_ascii_isdigit(comma[1])
                      ? error_set(error, "write numbers without commas, as in 1000 or 0.5")
                      : parse_expression(self, error) && parse_options(self, comma, error) &&
                            check_with(self, scopes, error);
    if (!parsed) {
        g_autofree char *shown = text_printable(view_of(text));
        g_prefix_error(error, "threshold \"%s\": ", shown);
        threshold_clear(self);
    }
    return parsed;
}

static bool check_stream(const threshold_t *self, GError **error)
{
    const filter_t *filter = &self->filter;
    filter_of_t of = filter_of(filter);
    if (filter->names[SCOPE_STREAM] && filter->names[SCOPE_REQUEST])
        return error_set(error, "it is about a stream or a request, not both");
    if (!filter->names[SCOPE_OF])
        return true;
    if (!filter->names[SCOPE_STREAM])
        return error_set(error, "of needs a stream, as in stream=/chat, of=first_message");
    if (threshold_is_latency(self))
        return of <= OF_DURATION ||
               error_set(error, "a stream's time is of first_message, gap or duration, not \"%s\"",
                         filter->names[SCOPE_OF]);
    if (self->measure == MEASURE_FAILURE_RATE)
        return error_set(error, "failure_rate is of whole streams, so leave out \"of\"");
    return of == OF_SENT || of == OF_RECEIVED ||
           error_set(error, "a stream's count or rps is of sent or received, not \"%s\"",
                     filter->names[SCOPE_OF]);
}

static bool check_unit(const threshold_t *self, GError **error)
{
    bool may_be_of_gauge = self->filter.names[SCOPE_METRIC] && self->measure != MEASURE_PERCENTILE;
    if (self->unit != MONITOR_LEVEL && !may_be_of_gauge)
        return error_set(error, "this unit is for the mean or max of a monitor, as in "
                                "\"max < 80%%, metric=cpu\"; a latency needs a time such as 300ms");
    if (!self->has_no_unit || self->limit == 0 || may_be_of_gauge)
        return true;
    if (self->limit < 0)
        return error_set(error, "a time cannot be negative");
    return error_set(error, "%.15g needs a unit: write %.15gms or %.15gs", self->limit, self->limit,
                     self->limit);
}

static bool check_scopes(const threshold_t *self, GError **error)
{
    unsigned scopes = filter_scopes(&self->filter);
    bool is_of_groups = self->measure == MEASURE_DROPPED || self->measure == MEASURE_SHORTFALL ||
                        self->measure == MEASURE_ITERATION_FAILURE_RATE;
    if (is_of_groups && scopes & ~SCOPE_BIT(SCOPE_GROUP))
        return error_set(error, "%s is not about requests, so only a group can narrow it",
                         measure_names[self->measure - MEASURE_MEAN]);
    for (scope_t scope = SCOPE_METRIC; scope <= SCOPE_STEP; scope++)
        if (scopes & SCOPE_BIT(scope) && scopes != SCOPE_BIT(scope))
            return error_set(
                error, "a %s is measured over the whole run, so it cannot be narrowed further",
                option_names[scope]);
    if (self->filter.names[SCOPE_CHECK] && threshold_is_latency(self))
        return error_set(error, "a check has no latency; use failure_rate, count or rps");
    return true;
}

bool threshold_check(const threshold_t *self, GError **error)
{
    if (!check_unit(self, error) || !check_scopes(self, error) || !check_stream(self, error))
        return false;
    if (self->measure == MEASURE_CAPACITY &&
        (filter_scopes(&self->filter) != 0 || self->window != 0 || self->abort))
        return error_set(error, "capacity is the result of a whole search, so it has no options");
    if (self->measure == MEASURE_SHORTFALL && self->window != 0)
        return error_set(error,
                         "shortfall is a share of all the planned load, so it has no window");
    if (self->window < 0 || self->window > MAX_WINDOW || self->window % SECOND != 0)
        return error_set(error, "a window is a whole number of seconds, from 1s to 1h");
    return true;
}

threshold_t threshold_copy(const threshold_t *self)
{
    threshold_t copy = *self;
    copy.expression = g_strdup(self->expression);
    for (scope_t scope = 0; scope < SCOPES; scope++)
        copy.filter.names[scope] = g_strdup(self->filter.names[scope]);
    return copy;
}

void threshold_clear(threshold_t *self)
{
    g_free(self->expression);
    filter_clear(&self->filter);
    *self = (threshold_t){0};
}

bool threshold_is_latency(const threshold_t *self)
{
    return self->measure == MEASURE_PERCENTILE || self->measure == MEASURE_MEAN ||
           self->measure == MEASURE_MAX;
}

bool threshold_is_share(const threshold_t *self)
{
    return self->measure == MEASURE_FAILURE_RATE ||
           self->measure == MEASURE_ITERATION_FAILURE_RATE || self->measure == MEASURE_SHORTFALL;
}

bool threshold_is_ceiling(const threshold_t *self)
{
    return self->comparison == COMPARE_BELOW || self->comparison == COMPARE_AT_MOST;
}

bool threshold_holds(const threshold_t *self, double value)
{
    if (value == self->limit)
        return self->comparison == COMPARE_AT_MOST || self->comparison == COMPARE_AT_LEAST;
    return threshold_is_ceiling(self) ? value < self->limit : value > self->limit;
}

char *threshold_label(const threshold_t *self)
{
    g_autoptr(GString) label = g_string_new(self->expression);
    for (scope_t scope = 0; scope < SCOPES; scope++)
        if (self->filter.names[scope])
            g_string_append_printf(label, ", %s=%s", option_names[scope],
                                   self->filter.names[scope]);
    if (self->window > 0)
        g_string_append_printf(label, ", window=%s", units_duration(self->window).text);
    if (self->abort)
        g_string_append(label, ", abort");
    return text_printable(view_of(label->str));
}
