#include "proto/message.h"

#include "proto/schema.h"

message_t *message_new(message_type_t type)
{
    message_t *self = g_new0(message_t, 1);
    self->type = type;
    for (const field_t *field = schema_fields(type); field->name; field++) {
        void *value = field_in(self, field);
        if (field->kind == FIELD_ROWS)
            *(GArray **)value = g_array_new(FALSE, FALSE, field->width * sizeof(int64_t));
        else if (field->kind == FIELD_TEXTS)
            *(char ***)value = g_new0(char *, 1);
    }
    return self;
}

static void free_field(const field_t *field, void *value)
{
    if (field->kind == FIELD_TEXT)
        g_free(*(char **)value);
    else if (field->kind == FIELD_TEXTS)
        g_strfreev(*(char ***)value);
    else if (field->kind == FIELD_BYTES)
        g_bytes_unref(*(GBytes **)value);
    else if (field->kind == FIELD_ROWS)
        g_array_unref(*(GArray **)value);
    else if (field->kind == FIELD_CURVE)
        curve_clear(value);
}

void message_free(void *self)
{
    message_t *message = self;
    for (const field_t *field = schema_fields(message->type); field->name; field++)
        free_field(field, field_in(message, field));
    g_free(message->node_id);
    g_free(message);
}

void message_destroy(message_t **self)
{
    g_clear_pointer(self, message_free);
}

void message_set_texts(char ***field, char **texts)
{
    g_strfreev(*field);
    *field = texts;
}
