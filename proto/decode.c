#include "common/base/msgpack.h"
#include "proto/schema.h"

/* Above any real level, and low enough for arithmetic on it to stay exact. */
#define MAX_NUMBER 1e12

static bool read_integer(const msgpack_object *object, int64_t *value)
{
    *value = -1;
    if (object->type == MSGPACK_OBJECT_NEGATIVE_INTEGER)
        return object->via.i64 == -1;
    return unpack_count(object, NEVER, (uint64_t *)value);
}

static bool read_number(const msgpack_object *object, double *value)
{
    return unpack_number(object, value) && *value >= 0 && *value <= MAX_NUMBER;
}

static bool read_text(const msgpack_object *object, char **value)
{
    view_t text;
    if (!unpack_text(object, &text))
        return false;
    *value = g_strndup(text.length > 0 ? text.data : "", text.length);
    return strlen(*value) == text.length;
}

static bool read_texts(const msgpack_object_array *array, char ***value)
{
    message_set_texts(value, g_new0(char *, (size_t)array->size + 1));
    for (size_t i = 0; i < array->size; i++) {
        if (!read_text(&array->ptr[i], &(*value)[i]))
            return false;
    }
    return true;
}

static bool read_rows(const msgpack_object_array *array, size_t width, GArray *rows)
{
    if (array->size % width != 0)
        return false;
    g_array_set_size(rows, array->size / width);
    for (size_t i = 0; i < array->size; i++) {
        int64_t *cell = &g_array_index(rows, int64_t, i);
        if (!read_integer(&array->ptr[i], cell) || *cell < 0)
            return false;
    }
    return true;
}

static bool read_curve(const msgpack_object_array *array, curve_t *curve)
{
    usec_t previous = 0;
    for (size_t i = 0; i + 1 < array->size; i += 2) {
        curve_point_t point;
        if (!read_integer(&array->ptr[i], &point.at) || point.at < previous ||
            !read_number(&array->ptr[i + 1], &point.level))
            return false;
        curve_add(curve, point.at, point.level);
        previous = point.at;
    }
    return array->size % 2 == 0;
}

static bool read_value(const msgpack_object *object, const field_t *field, void *value)
{
    const msgpack_object_array *array = &object->via.array;
    bool is_array = object->type == MSGPACK_OBJECT_ARRAY;
    switch (field->kind) {
    case FIELD_BOOL:
        *(bool *)value = object->type == MSGPACK_OBJECT_BOOLEAN && object->via.boolean;
        return object->type == MSGPACK_OBJECT_BOOLEAN;
    case FIELD_INTEGER:
        return read_integer(object, value);
    case FIELD_NUMBER:
        return read_number(object, value);
    case FIELD_TEXT:
        return read_text(object, value);
    case FIELD_TEXTS:
        return is_array && read_texts(array, value);
    case FIELD_BYTES:
        if (object->type == MSGPACK_OBJECT_BIN)
            *(GBytes **)value = g_bytes_new(object->via.bin.ptr, object->via.bin.size);
        return object->type == MSGPACK_OBJECT_BIN;
    case FIELD_ROWS:
        return is_array && read_rows(array, field->width, *(GArray **)value);
    case FIELD_CURVE:
        return is_array && read_curve(array, value);
    }
    return false;
}

static bool read_fields(const msgpack_object *map, const field_t *field, message_t *message,
                        GError **error)
{
    for (; field->name; field++) {
        const msgpack_object *object = unpack_member(map, field->name);
        bool given = object->type != MSGPACK_OBJECT_NIL;
        if (given ? !read_value(object, field, field_in(message, field)) : !field->optional)
            return error_set(error, "`%s` of `%s` is %s", field->name,
                             message_type_name(message->type), given ? "invalid" : "missing");
    }
    return true;
}

static bool read_node_id(const msgpack_object *object, message_t *message, GError **error)
{
    if (read_text(object, &message->node_id) && *message->node_id &&
        strlen(message->node_id) <= MESSAGE_MAX_NODE_ID &&
        g_utf8_validate(message->node_id, -1, NULL))
        return true;
    return error_set(error, "the node id is not 1 to %d bytes of UTF-8", MESSAGE_MAX_NODE_ID);
}

static message_t *read_envelope(const msgpack_object *envelope, GError **error)
{
    const msgpack_object *parts = envelope->via.array.ptr;
    if (envelope->type != MSGPACK_OBJECT_ARRAY || envelope->via.array.size != 3 ||
        parts[1].type != MSGPACK_OBJECT_MAP) {
        error_set(error, "not of the form [type, {fields}, node_id]");
        return NULL;
    }
    message_type_t type = 0;
    while (type < MESSAGE_TYPE_COUNT && !unpack_is_text(&parts[0], message_type_name(type)))
        type++;
    if (type == MESSAGE_TYPE_COUNT) {
        error_set(error, "unknown message type");
        return NULL;
    }
    message_t *message = message_new(type);
    if (!read_node_id(&parts[2], message, error) ||
        !read_fields(&parts[1], schema_common_fields, message, error) ||
        !read_fields(&parts[1], schema_fields(type), message, error))
        message_destroy(&message);
    return message;
}

message_t *message_decode(view_t frame, GError **error)
{
    msgpack_unpacked unpacked;
    message_t *message = NULL;
    if (unpack_checked(frame, &unpacked, error))
        message = read_envelope(&unpacked.data, error);
    if (message)
        message->frame_size = frame.length;
    msgpack_unpacked_destroy(&unpacked);
    return message;
}
