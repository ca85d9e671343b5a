/* Recognises the types of google.protobuf that have a form of their own, and gives the two for
 * time their text. */
#pragma once

#include "common/protobuf/schema.h"

#define ANY_TYPE_KEY "@type"
#define ANY_VALUE_KEY "value"

/* A message that has such a name but other fields is plain. */
protobuf_form_t well_known_form(const protobuf_message_t *message);

/* A Timestamp or a Duration, as `form` says. */
typedef struct {
    int64_t seconds;
    int32_t nanos;
} well_known_time_t;

typedef struct {
    char text[48];
} well_known_text_t;

/* Each fails if the time is outside the range of its type. */
bool well_known_format_time(protobuf_form_t form, well_known_time_t time, well_known_text_t *text);
bool well_known_parse_time(protobuf_form_t form, const char *text, well_known_time_t *time);
bool well_known_split_time(protobuf_form_t form, double seconds, well_known_time_t *time);
