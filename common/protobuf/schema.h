/* The messages, enums and services of a descriptor set. A schema does not change once it is
 * loaded, belongs to no Lua state, and owns everything that it points to. */
#pragma once

#include "common/base/error.h"
#include "common/base/view.h"
#include "common/protobuf/wire.h"

enum { PROTOBUF_MAX_NAME = 500 }; /* with the package and the enclosing messages */
enum { PROTOBUF_GUESSES = 64 };

typedef struct protobuf_schema protobuf_schema_t;
typedef struct protobuf_message protobuf_message_t;

/* Numbered as in descriptor.proto. */
typedef enum {
    PROTOBUF_DOUBLE = 1,
    PROTOBUF_FLOAT,
    PROTOBUF_INT64,
    PROTOBUF_UINT64,
    PROTOBUF_INT32,
    PROTOBUF_FIXED64,
    PROTOBUF_FIXED32,
    PROTOBUF_BOOL,
    PROTOBUF_STRING,
    PROTOBUF_GROUP,
    PROTOBUF_MESSAGE,
    PROTOBUF_BYTES,
    PROTOBUF_UINT32,
    PROTOBUF_ENUM,
    PROTOBUF_SFIXED32,
    PROTOBUF_SFIXED64,
    PROTOBUF_SINT32,
    PROTOBUF_SINT64,
} protobuf_type_t;

/* What a message is in Lua. All but the first are well-known types. */
typedef enum {
    PROTOBUF_PLAIN,
    PROTOBUF_WRAPPER,    /* its one field */
    PROTOBUF_COLLECTION, /* its one map or list: Struct and ListValue */
    PROTOBUF_FIELD_MASK,
    PROTOBUF_VALUE,
    PROTOBUF_TIMESTAMP,
    PROTOBUF_DURATION,
    PROTOBUF_ANY,
} protobuf_form_t;

/* The numbers of the fields of google.protobuf.Value. */
enum { VALUE_NULL = 1, VALUE_NUMBER, VALUE_STRING, VALUE_BOOL, VALUE_STRUCT, VALUE_LIST };

typedef struct {
    const char *name;
    GHashTable *numbers; /* by name */
    GHashTable *names;   /* by number; of aliases, the first */
    int32_t first;
} protobuf_enum_t;

typedef struct {
    view_t name; /* terminated */
    uint32_t number;
    /* The field's index, or that of the first member of its oneof. One slot holds one value. */
    uint32_t slot;
    protobuf_type_t type;
    wire_type_t wire_type; /* of one element */
    bool repeated, packed, map, required, checks_utf8;
    bool has_presence; /* zero differs from absent */
    bool has_default;  /* it declares one */
    const protobuf_message_t *message;
    const protobuf_enum_t *enumeration;
    const char *oneof;       /* its name, or NULL */
    uint64_t default_number; /* as on the wire */
    view_t default_bytes;
} protobuf_field_t;

struct protobuf_message {
    const char *name; /* "shop.Item" */
    const protobuf_schema_t *schema;
    int id; /* unique in the process, so that it stays a valid key after the schema has gone */
    protobuf_form_t form;
    protobuf_field_t *fields; /* by number; a map's entry has just its key and value */
    uint32_t field_count, required_count;
    GHashTable *by_name; /* both spellings of each */
    /* The index of the field that a name probably means, which saves hashing all of it. */
    uint8_t guesses[PROTOBUF_GUESSES];
    bool is_map_entry;
};

typedef struct {
    const char *name; /* "shop.Carts/Add" */
    const char *path; /* "/shop.Carts/Add" */
    const protobuf_message_t *input, *output;
    bool client_streaming, server_streaming;
} protobuf_method_t;

typedef struct {
    const char *name; /* "shop.Carts" */
    protobuf_method_t *methods;
    size_t method_count;
} protobuf_service_t;

struct protobuf_schema {
    GPtrArray *services;                    /* in the order of the descriptor set */
    GHashTable *messages, *enums, *methods; /* by name */
    GStringChunk *texts;
};

/* Where a terminated name is in a message's `guesses`. */
static inline size_t protobuf_guess_place(view_t name)
{
    const uint8_t *bytes = (const uint8_t *)name.data;
    size_t last = name.length - (name.length > 0);
    return (name.length + 5 * bytes[0] + 11 * bytes[last / 2] + 3 * bytes[last]) % PROTOBUF_GUESSES;
}

/* An empty one, for the loader in descriptor.h. */
protobuf_schema_t *protobuf_schema_new(void);
void protobuf_schema_destroy(protobuf_schema_t **self);

/* These fail with the nearest name. A method is "shop.Carts/Add", "/shop.Carts/Add" or
 * "shop.Carts.Add". */
const protobuf_message_t *protobuf_schema_message(const protobuf_schema_t *self, view_t name,
                                                  GError **error);
const protobuf_method_t *protobuf_schema_method(const protobuf_schema_t *self, view_t name,
                                                GError **error);

/* The same, in the first of several schemas that has the method. */
const protobuf_method_t *protobuf_find_method(const protobuf_schema_t *const *schemas, size_t count,
                                              view_t name, GError **error);

/* The message that the type URL of an Any names. */
const protobuf_message_t *protobuf_schema_url(const protobuf_schema_t *self, view_t url,
                                              GError **error);

/* These take a terminated name, and fail with the nearest one. */
const protobuf_field_t *protobuf_field_named(const protobuf_message_t *self, view_t name,
                                             GError **error);
bool protobuf_enum_number(const protobuf_enum_t *self, view_t name, int32_t *number,
                          GError **error);

/* NULL if there is none. */
const protobuf_field_t *protobuf_field_numbered(const protobuf_message_t *self, uint32_t number);
