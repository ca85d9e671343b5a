/* The fields of each message type: the one table behind making, freeing, encoding and decoding. */
#pragma once

#include "proto/message.h"

typedef enum {
    FIELD_BOOL,
    FIELD_INTEGER, /* int64_t, from -1 to NEVER */
    FIELD_NUMBER,  /* double: finite and not negative */
    FIELD_TEXT,    /* char * */
    FIELD_TEXTS,   /* char **, NULL-terminated */
    FIELD_BYTES,   /* GBytes * */
    FIELD_ROWS,    /* GArray * of structs of `width` integers; one flat array on the wire */
    FIELD_CURVE,   /* curve_t; a flat array of times and levels on the wire */
} field_kind_t;

typedef struct {
    const char *name;
    field_kind_t kind;
    size_t offset;
    size_t width;
    bool optional; /* left out when it is zero or NULL */
} field_t;

/* Both lists end with a field that has no name. */
extern const field_t schema_common_fields[];
const field_t *schema_fields(message_type_t type);

static inline void *field_in(const message_t *message, const field_t *field)
{
    return (char *)message + field->offset;
}
