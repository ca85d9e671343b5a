#include "common/base/msgpack.h"
#include "proto/schema.h"

static void pack_texts(msgpack_packer *packer, char **texts)
{
    msgpack_pack_array(packer, g_strv_length(texts));
    for (; *texts; texts++)
        pack_text(packer, *texts);
}

static void pack_rows(msgpack_packer *packer, const GArray *rows, size_t width)
{
    msgpack_pack_array(packer, rows->len * width);
    for (size_t i = 0; i < rows->len * width; i++)
        msgpack_pack_int64(packer, g_array_index(rows, int64_t, i));
}

static void pack_curve(msgpack_packer *packer, const curve_t *curve)
{
    msgpack_pack_array(packer, curve->count * 2);
    for (size_t i = 0; i < curve->count; i++) {
        msgpack_pack_int64(packer, curve->points[i].at);
        msgpack_pack_double(packer, curve->points[i].level);
    }
}

static void pack_value(msgpack_packer *packer, const field_t *field, const void *value)
{
    switch (field->kind) {
    case FIELD_BOOL:
        (*(const bool *)value ? msgpack_pack_true : msgpack_pack_false)(packer);
        break;
    case FIELD_INTEGER:
        msgpack_pack_int64(packer, MIN(*(const int64_t *)value, NEVER));
        break;
    case FIELD_NUMBER:
        msgpack_pack_double(packer, *(const double *)value);
        break;
    case FIELD_TEXT:
        pack_text(packer, *(char *const *)value);
        break;
    case FIELD_TEXTS:
        pack_texts(packer, *(char **const *)value);
        break;
    case FIELD_BYTES:
        msgpack_pack_bin_with_body(packer, g_bytes_get_data(*(GBytes *const *)value, NULL),
                                   g_bytes_get_size(*(GBytes *const *)value));
        break;
    case FIELD_ROWS:
        pack_rows(packer, *(GArray *const *)value, field->width);
        break;
    case FIELD_CURVE:
        pack_curve(packer, value);
        break;
    }
}

static bool is_left_out(const field_t *field, const void *value)
{
    return field->optional && ((field->kind == FIELD_BOOL && !*(const bool *)value) ||
                               (field->kind == FIELD_INTEGER && *(const int64_t *)value == 0) ||
                               (field->kind == FIELD_TEXT && !*(char *const *)value));
}

static size_t count_fields(const message_t *message, const field_t *field)
{
    size_t count = 0;
    for (; field->name; field++)
        count += !is_left_out(field, field_in(message, field));
    return count;
}

static void pack_fields(msgpack_packer *packer, const message_t *message, const field_t *field)
{
    for (; field->name; field++) {
        if (is_left_out(field, field_in(message, field)))
            continue;
        pack_text(packer, field->name);
        pack_value(packer, field, field_in(message, field));
    }
}

GBytes *message_encode(const message_t *self, const char *node_id)
{
    GString *frame = g_string_sized_new(255);
    msgpack_packer packer = pack_into(frame);
    const field_t *fields = schema_fields(self->type);

    msgpack_pack_array(&packer, 3);
    pack_text(&packer, message_type_name(self->type));
    msgpack_pack_map(&packer,
                     count_fields(self, schema_common_fields) + count_fields(self, fields));
    pack_fields(&packer, self, schema_common_fields);
    pack_fields(&packer, self, fields);
    pack_text(&packer, node_id);
    return g_string_free_to_bytes(frame);
}
