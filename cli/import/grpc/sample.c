#include "cli/import/grpc/sample.h"

/* Past these, only required fields are filled. */
enum { USUAL_DEPTH = 4, USUAL_FIELDS = 60 };
enum { MAX_DEPTH = 30, MAX_FIELDS = 2000 };

typedef struct {
    lua_writer_t *writer;
    const protobuf_message_t *open[MAX_DEPTH];
    int depth, fields;
} sampler_t;

static const char *write_message(sampler_t *self, const protobuf_message_t *type);

static const char *write_element(sampler_t *self, const protobuf_field_t *field)
{
    if (field->message)
        return write_message(self, field->message);
    if (field->enumeration) {
        int32_t first = field->enumeration->first;
        const char *name = g_hash_table_lookup(field->enumeration->names, GINT_TO_POINTER(first));
        return name ? writer_string(self->writer, name) : writer_number(self->writer, first);
    }
    if (field->type == PROTOBUF_STRING || field->type == PROTOBUF_BYTES)
        return "\"text\"";
    if (field->type == PROTOBUF_DOUBLE || field->type == PROTOBUF_FLOAT)
        return "1.5";
    return field->type == PROTOBUF_BOOL ? "false" : "1";
}

static const char *write_field(sampler_t *self, const protobuf_field_t *field)
{
    if (!field->repeated)
        return write_element(self, field);
    GPtrArray *items = writer_list(self->writer);
    if (field->map) {
        const char *key = write_element(self, &field->message->fields[0]);
        writer_add(self->writer, items, "[%s] = %s", key,
                   write_element(self, &field->message->fields[1]));
    } else {
        writer_push(items, write_element(self, field));
    }
    return writer_table(self->writer, items);
}

/* Leaves out a message within itself, and an Any, whose type cannot be guessed. */
static bool is_wanted(const sampler_t *self, const protobuf_field_t *field)
{
    const protobuf_message_t *type =
        field->map ? field->message->fields[1].message : field->message;
    for (int i = 0; i < self->depth; i++)
        if (self->open[i] == type)
            return false;
    if (field->required)
        return self->fields < MAX_FIELDS;
    return self->fields < USUAL_FIELDS &&
           (!type || (self->depth < USUAL_DEPTH && type->form != PROTOBUF_ANY));
}

static const char *write_fields(sampler_t *self, const protobuf_message_t *type)
{
    GPtrArray *items = writer_list(self->writer);
    self->open[self->depth++] = type;
    for (uint32_t i = 0; i < type->field_count; i++) {
        const protobuf_field_t *field = &type->fields[i];
        if (field->slot != i || !is_wanted(self, field)) /* one member of each oneof */
            continue;
        self->fields++;
        writer_push(items, writer_entry(self->writer, field->name.data, write_field(self, field)));
    }
    self->depth--;
    return writer_table(self->writer, items);
}

static const char *write_message(sampler_t *self, const protobuf_message_t *type)
{
    switch (type->form) {
    case PROTOBUF_PLAIN:
        return self->depth < MAX_DEPTH ? write_fields(self, type) : "{}";
    case PROTOBUF_WRAPPER:
        return write_element(self, &type->fields[0]);
    case PROTOBUF_VALUE:
        return "\"text\"";
    case PROTOBUF_TIMESTAMP:
        return "throng.now()";
    case PROTOBUF_DURATION:
        return "\"1s\"";
    default:
        return "{}";
    }
}

const char *sample_message(lua_writer_t *writer, const protobuf_message_t *type)
{
    return write_message(&(sampler_t){.writer = writer}, type);
}
