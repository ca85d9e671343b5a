#include "common/protobuf/well_known.h"

#include <math.h>
#include <stdlib.h>

#include "common/base/units.h"

#define PACKAGE "google.protobuf."
#define DIGITS "0123456789"
#define FIRST_TIMESTAMP INT64_C(-62135596800) /* the years 1 to 9999 */
#define LAST_TIMESTAMP INT64_C(253402300799)
#define LONGEST_DURATION INT64_C(315576000000)

enum { NANOS_IN_A_SECOND = 1000000000, NANO_DIGITS = 9, MAX_TEXT = 40 };

typedef struct {
    const char *name;
    protobuf_form_t form;
    protobuf_type_t types[VALUE_LIST + 1]; /* of the fields numbered from 1, then 0 */
} known_t;

static const known_t KNOWN[] = {
    {"DoubleValue", PROTOBUF_WRAPPER, {PROTOBUF_DOUBLE}},
    {"FloatValue", PROTOBUF_WRAPPER, {PROTOBUF_FLOAT}},
    {"Int64Value", PROTOBUF_WRAPPER, {PROTOBUF_INT64}},
    {"UInt64Value", PROTOBUF_WRAPPER, {PROTOBUF_UINT64}},
    {"Int32Value", PROTOBUF_WRAPPER, {PROTOBUF_INT32}},
    {"UInt32Value", PROTOBUF_WRAPPER, {PROTOBUF_UINT32}},
    {"BoolValue", PROTOBUF_WRAPPER, {PROTOBUF_BOOL}},
    {"StringValue", PROTOBUF_WRAPPER, {PROTOBUF_STRING}},
    {"BytesValue", PROTOBUF_WRAPPER, {PROTOBUF_BYTES}},
    {"Struct", PROTOBUF_COLLECTION, {PROTOBUF_MESSAGE}},
    {"ListValue", PROTOBUF_COLLECTION, {PROTOBUF_MESSAGE}},
    {"FieldMask", PROTOBUF_FIELD_MASK, {PROTOBUF_STRING}},
    {"Timestamp", PROTOBUF_TIMESTAMP, {PROTOBUF_INT64, PROTOBUF_INT32}},
    {"Duration", PROTOBUF_DURATION, {PROTOBUF_INT64, PROTOBUF_INT32}},
    {"Any", PROTOBUF_ANY, {PROTOBUF_STRING, PROTOBUF_BYTES}},
    {"Value",
     PROTOBUF_VALUE,
     {PROTOBUF_ENUM, PROTOBUF_DOUBLE, PROTOBUF_STRING, PROTOBUF_BOOL, PROTOBUF_MESSAGE,
      PROTOBUF_MESSAGE}},
};

static bool has_fields_of(const protobuf_message_t *message, const known_t *known)
{
    bool repeated = known->form == PROTOBUF_COLLECTION || known->form == PROTOBUF_FIELD_MASK;
    uint32_t count = 0;
    for (; known->types[count]; count++) {
        const protobuf_field_t *field = protobuf_field_numbered(message, count + 1);
        if (!field || field->type != known->types[count] || field->repeated != repeated ||
            field->slot != (known->form == PROTOBUF_VALUE ? 0 : count))
            return false;
    }
    return count == message->field_count;
}

protobuf_form_t well_known_form(const protobuf_message_t *message)
{
    if (!g_str_has_prefix(message->name, PACKAGE))
        return PROTOBUF_PLAIN;
    for (size_t i = 0; i < G_N_ELEMENTS(KNOWN); i++)
        if (g_str_equal(message->name + strlen(PACKAGE), KNOWN[i].name) &&
            has_fields_of(message, &KNOWN[i]))
            return KNOWN[i].form;
    return PROTOBUF_PLAIN;
}

static bool is_in_range(protobuf_form_t form, well_known_time_t time)
{
    if (time.nanos <= -NANOS_IN_A_SECOND || time.nanos >= NANOS_IN_A_SECOND)
        return false;
    if (form == PROTOBUF_TIMESTAMP)
        return time.seconds >= FIRST_TIMESTAMP && time.seconds <= LAST_TIMESTAMP && time.nanos >= 0;
    return time.seconds >= -LONGEST_DURATION && time.seconds <= LONGEST_DURATION &&
           !(time.seconds < 0 && time.nanos > 0) && !(time.seconds > 0 && time.nanos < 0);
}

bool well_known_format_time(protobuf_form_t form, well_known_time_t time, well_known_text_t *text)
{
    if (!is_in_range(form, time))
        return false;
    int fraction = abs(time.nanos), digits = NANO_DIGITS;
    for (; digits > 0 && fraction % 1000 == 0; digits -= 3)
        fraction /= 1000;
    const char *point = digits > 0 ? "." : "";
    if (form == PROTOBUF_DURATION) {
        g_snprintf(text->text, sizeof text->text, "%s%lld%s%.*ds",
                   time.seconds < 0 || time.nanos < 0 ? "-" : "", llabs(time.seconds), point,
                   digits, fraction);
        return true;
    }
    struct tm utc;
    if (!gmtime_r(&(time_t){time.seconds}, &utc))
        return false;
    g_snprintf(text->text, sizeof text->text, "%04d-%02d-%02dT%02d:%02d:%02d%s%.*dZ",
               utc.tm_year + 1900, utc.tm_mon + 1, utc.tm_mday, utc.tm_hour, utc.tm_min, utc.tm_sec,
               point, digits, fraction);
    return true;
}

/* Reads ".125" if it is there, and returns what follows. A tenth digit is left unread. */
static const char *parse_fraction(const char *text, int32_t *nanos)
{
    *nanos = 0;
    if (text[0] != '.' || !g_ascii_isdigit(text[1]))
        return text;
    text++;
    for (int i = 0; i < NANO_DIGITS; i++)
        *nanos = *nanos * 10 + (g_ascii_isdigit(*text) ? *text++ - '0' : 0);
    return text;
}

/* GLib keeps only microseconds, so it is given the text without the fraction. */
static bool parse_timestamp(const char *text, well_known_time_t *time)
{
    const char *point = strchrnul(text, '.');
    const char *zone = parse_fraction(point, &time->nanos);
    char whole[MAX_TEXT + 1];
    g_snprintf(whole, sizeof whole, "%.*s%s", (int)(point - text), text, zone);
    g_autoptr(GDateTime) parsed = g_date_time_new_from_iso8601(whole, NULL);
    time->seconds = parsed ? g_date_time_to_unix(parsed) : 0;
    return parsed && !g_ascii_isdigit(*zone);
}

static bool parse_duration(const char *text, well_known_time_t *time)
{
    int sign = *text == '-' ? -1 : 1;
    text += sign < 0;
    size_t digits = strspn(text, DIGITS);
    usec_t duration = 0;
    if (digits > 0 && g_str_equal(parse_fraction(text + digits, &time->nanos), "s"))
        time->seconds = g_ascii_strtoll(text, NULL, 10);
    else if (units_parse_duration(text, &duration, NULL))
        *time = (well_known_time_t){duration / SECOND, (int32_t)(duration % SECOND * 1000)};
    else
        return false;
    *time = (well_known_time_t){sign * time->seconds, sign * time->nanos};
    return true;
}

bool well_known_parse_time(protobuf_form_t form, const char *text, well_known_time_t *time)
{
    return strlen(text) <= MAX_TEXT &&
           (form == PROTOBUF_TIMESTAMP ? parse_timestamp(text, time)
                                       : parse_duration(text, time)) &&
           is_in_range(form, *time);
}

bool well_known_split_time(protobuf_form_t form, double seconds, well_known_time_t *time)
{
    if (!(fabs(seconds) <= (double)LONGEST_DURATION))
        return false;
    /* Past a few weeks, the digits of a double below a microsecond are noise. */
    int64_t unit = fabs(seconds) < 1e6 ? 1 : 1000;
    double whole = form == PROTOBUF_TIMESTAMP ? floor(seconds) : trunc(seconds);
    int64_t nanos = llround((seconds - whole) * NANOS_IN_A_SECOND / (double)unit) * unit;
    *time = (well_known_time_t){(int64_t)whole + nanos / NANOS_IN_A_SECOND,
                                (int32_t)(nanos % NANOS_IN_A_SECOND)};
    return is_in_range(form, *time);
}
