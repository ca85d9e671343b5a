/* Every type is declared before any field is read, so the order of the files does not matter. The
 * first failure is kept, and from then on every descriptor reads as empty. */
#include "common/protobuf/descriptor.h"

#include <stdlib.h>

#include "common/base/text.h"
#include "common/protobuf/scalar.h"
#include "common/protobuf/well_known.h"

/* The numbers of the fields in descriptor.proto. */
enum { SET_FILE = 1, NAME = 1 };
enum { FILE_PACKAGE = 2, FILE_MESSAGE = 4, FILE_ENUM = 5, FILE_SERVICE = 6, FILE_SYNTAX = 12 };
enum { MESSAGE_FIELD = 2, MESSAGE_NESTED, MESSAGE_ENUM, MESSAGE_OPTIONS = 7, MESSAGE_ONEOF };
enum { FIELD_NUMBER = 3, FIELD_LABEL, FIELD_TYPE, FIELD_TYPE_NAME, FIELD_DEFAULT, FIELD_OPTIONS };
enum { FIELD_ONEOF = 9, FIELD_JSON_NAME, FIELD_OPTIONAL = 17, OPTION_PACKED = 2, OPTION_MAP = 7 };
enum { ENUM_VALUE = 2, ENUM_VALUE_NUMBER = 2, SERVICE_METHOD = 2 };
enum { METHOD_INPUT = 2, METHOD_OUTPUT, METHOD_CLIENT_STREAMING = 5, METHOD_SERVER_STREAMING };
enum { LABEL_REQUIRED = 2, LABEL_REPEATED };

typedef struct {
    protobuf_message_t *message;
    view_t descriptor;
    bool proto3;
} declared_t;

typedef struct {
    protobuf_schema_t *schema;
    GArray *declared;
    GError *error;
} loader_t;

typedef struct {
    const char *name;
    const protobuf_field_t *first;
} oneof_t;

G_GNUC_PRINTF(2, 3) static bool fail(loader_t *self, const char *format, ...)
{
    if (self->error)
        return false;
    va_list arguments;
    va_start(arguments, format);
    g_autofree char *cause = g_strdup_vprintf(format, arguments);
    va_end(arguments);
    g_autofree char *printable = text_printable((view_t){cause, strnlen(cause, 2000)});
    return error_set(&self->error, "%s", printable);
}

static bool next_field(loader_t *self, view_t *rest, uint32_t number, wire_type_t type,
                       wire_field_t *field)
{
    while (rest->length > 0 && !self->error) {
        wire_reader_t reader = {.at = rest->data, .end = rest->data + rest->length};
        if (!wire_read_field(&reader, field))
            return fail(self, "this is not a descriptor set: %s", reader.problem);
        *rest = (view_t){reader.at, (size_t)(reader.end - reader.at)};
        if (field->number == number && field->type == type)
            return true;
    }
    return false;
}

/* Takes the next element of a repeated field off `rest`. */
static bool next(loader_t *self, view_t *rest, uint32_t number, view_t *element)
{
    wire_field_t field;
    if (!next_field(self, rest, number, WIRE_BYTES, &field))
        return false;
    *element = (view_t){field.data, field.value};
    return true;
}

/* A view of NULL if the field is absent. */
static view_t bytes_of(loader_t *self, view_t descriptor, uint32_t number)
{
    view_t last = {0};
    while (next(self, &descriptor, number, &last))
        continue;
    return last;
}

static int32_t number_of(loader_t *self, view_t descriptor, uint32_t number, int32_t fallback)
{
    for (wire_field_t field; next_field(self, &descriptor, number, WIRE_VARINT, &field);)
        fallback = (int32_t)field.value;
    return fallback;
}

static GArray *list_of(loader_t *self, view_t descriptor, uint32_t number)
{
    GArray *list = g_array_new(FALSE, FALSE, sizeof(view_t));
    for (view_t element; next(self, &descriptor, number, &element);)
        g_array_append_val(list, element);
    return list;
}

static char *keep(loader_t *self, view_t text)
{
    return g_string_chunk_insert_len(self->schema->texts, text.data ? text.data : "",
                                     (gssize)text.length);
}

static char *text_of(loader_t *self, view_t descriptor, uint32_t number)
{
    return keep(self, bytes_of(self, descriptor, number));
}

static bool is_made_of(const char *name, const char *others)
{
    while (g_ascii_isalnum(*name) || (*name && strchr(others, *name)))
        name++;
    return !*name;
}

/* The descriptor's name, after `scope` and `separator` unless the scope is empty. */
static const char *name_of(loader_t *self, view_t descriptor, const char *scope,
                           const char *separator)
{
    const char *own = text_of(self, descriptor, NAME);
    if (!*own || !is_made_of(own, "_"))
        fail(self, "this is not a descriptor set: \"%s\" is not a name", own);
    g_autofree char *name = g_strconcat(scope, *scope ? separator : "", own, NULL);
    if (strlen(name) > PROTOBUF_MAX_NAME)
        fail(self, "the name %.60s... is longer than %d characters", name, PROTOBUF_MAX_NAME);
    return *scope ? keep(self, view_of(name)) : own;
}

static bool is_new(loader_t *self, GHashTable *table, const char *name)
{
    return !g_hash_table_contains(table, name) || fail(self, "%s is defined twice", name);
}

static void declare_enum(loader_t *self, view_t descriptor, const char *scope)
{
    const char *name = name_of(self, descriptor, scope, ".");
    if (!is_new(self, self->schema->enums, name))
        return;
    protobuf_enum_t *enumeration = g_new(protobuf_enum_t, 1);
    *enumeration = (protobuf_enum_t){.name = name,
                                     .numbers = g_hash_table_new(g_str_hash, g_str_equal),
                                     .names = g_hash_table_new(NULL, NULL)};
    g_hash_table_insert(self->schema->enums, (char *)name, enumeration);
    for (view_t value; next(self, &descriptor, ENUM_VALUE, &value);) {
        char *label = (char *)name_of(self, value, "", "");
        int32_t number = number_of(self, value, ENUM_VALUE_NUMBER, 0);
        if (g_hash_table_size(enumeration->numbers) == 0)
            enumeration->first = number;
        if (is_new(self, enumeration->numbers, label))
            g_hash_table_insert(enumeration->numbers, label, GINT_TO_POINTER(number));
        if (!g_hash_table_contains(enumeration->names, GINT_TO_POINTER(number)))
            g_hash_table_insert(enumeration->names, GINT_TO_POINTER(number), label);
    }
}

/* The limit on names bounds the recursion. */
static void declare_message(loader_t *self, view_t descriptor, const char *scope, bool proto3)
{
    static int last_id;
    const char *name = name_of(self, descriptor, scope, ".");
    if (!is_new(self, self->schema->messages, name))
        return;
    view_t options = bytes_of(self, descriptor, MESSAGE_OPTIONS);
    declared_t declared = {g_new(protobuf_message_t, 1), descriptor, proto3};
    *declared.message = (protobuf_message_t){
        .name = name,
        .schema = self->schema,
        .id = g_atomic_int_add(&last_id, 1) + 1,
        .by_name = g_hash_table_new(g_str_hash, g_str_equal),
        .is_map_entry = number_of(self, options, OPTION_MAP, false),
    };
    g_hash_table_insert(self->schema->messages, (char *)name, declared.message);
    g_array_append_val(self->declared, declared);
    for (view_t rest = descriptor, part; next(self, &rest, MESSAGE_NESTED, &part);)
        declare_message(self, part, name, proto3);
    for (view_t rest = descriptor, part; next(self, &rest, MESSAGE_ENUM, &part);)
        declare_enum(self, part, name);
}

static void declare_file(loader_t *self, view_t file)
{
    const char *package = text_of(self, file, FILE_PACKAGE);
    const char *syntax = text_of(self, file, FILE_SYNTAX);
    bool proto3 = g_str_equal(syntax, "proto3");
    if (!is_made_of(package, "_."))
        fail(self, "this is not a descriptor set: \"%s\" is not a package", package);
    if (!proto3 && *syntax && !g_str_equal(syntax, "proto2"))
        fail(self, "%s is written in %s; Throng reads proto2 and proto3", text_of(self, file, NAME),
             syntax);
    for (view_t rest = file, part; next(self, &rest, FILE_MESSAGE, &part);)
        declare_message(self, part, package, proto3);
    for (view_t rest = file, part; next(self, &rest, FILE_ENUM, &part);)
        declare_enum(self, part, package);
}

/* protoc writes whole names, after a dot. Other tools leave them relative to the scope. */
static const char *resolve(loader_t *self, const char *name, const char *scope)
{
    const protobuf_schema_t *schema = self->schema;
    if (*name == '.')
        return name + 1;
    for (const char *end = strchr(scope, '\0'); end && strlen(name) < PROTOBUF_MAX_NAME;
         end = memrchr(scope, '.', (size_t)(end - scope))) {
        g_autofree char *full = g_strdup_printf("%.*s.%s", (int)(end - scope), scope, name);
        if (g_hash_table_contains(schema->messages, full) ||
            g_hash_table_contains(schema->enums, full))
            return keep(self, view_of(full));
    }
    return name;
}

static bool fail_missing(loader_t *self, const char *user, const char *name)
{
    return fail(self,
                "%s uses %s, which the descriptor set lacks; make it with protoc --include_imports",
                user, name);
}

static bool read_type(loader_t *self, view_t descriptor, const char *owner, protobuf_field_t *field)
{
    int32_t type = number_of(self, descriptor, FIELD_TYPE, PROTOBUF_MESSAGE);
    if (type < PROTOBUF_DOUBLE || type > PROTOBUF_SINT64)
        return fail(self, "%s.%s has an unknown type", owner, field->name.data);
    if (type == PROTOBUF_MESSAGE || type == PROTOBUF_GROUP || type == PROTOBUF_ENUM) {
        const char *name = resolve(self, text_of(self, descriptor, FIELD_TYPE_NAME), owner);
        if ((field->message = g_hash_table_lookup(self->schema->messages, name)))
            type = type == PROTOBUF_GROUP ? type : PROTOBUF_MESSAGE;
        else if ((field->enumeration = g_hash_table_lookup(self->schema->enums, name)))
            type = PROTOBUF_ENUM;
        else
            return fail_missing(self, owner, name);
    }
    field->type = (protobuf_type_t)type;
    field->wire_type = scalar_wire_type(field->type);
    return true;
}

static void read_default(loader_t *self, view_t descriptor, const char *owner,
                         protobuf_field_t *field)
{
    view_t text = bytes_of(self, descriptor, FIELD_DEFAULT);
    field->default_bytes = view_of("");
    field->default_number = field->enumeration ? (uint64_t)field->enumeration->first : 0;
    field->has_default = text.length > 0 && !field->message;
    if (field->has_default && !scalar_parse_default(field, keep(self, text), text.length))
        fail(self, "%s.%s has a default that does not suit its type", owner, field->name.data);
}

static void read_field(loader_t *self, view_t descriptor, const declared_t *owner,
                       protobuf_field_t *field)
{
    const char *scope = owner->message->name;
    field->name = view_of(name_of(self, descriptor, "", ""));
    field->number = (uint32_t)number_of(self, descriptor, FIELD_NUMBER, 0);
    if (!read_type(self, descriptor, scope, field))
        return;
    int32_t label = number_of(self, descriptor, FIELD_LABEL, 0);
    view_t options = bytes_of(self, descriptor, FIELD_OPTIONS);
    field->repeated = label == LABEL_REPEATED;
    field->required = label == LABEL_REQUIRED;
    field->map = field->repeated && field->type == PROTOBUF_MESSAGE && field->message->is_map_entry;
    field->packed = field->repeated && scalar_is_number(field) &&
                    number_of(self, options, OPTION_PACKED, owner->proto3);
    field->checks_utf8 = owner->proto3 && field->type == PROTOBUF_STRING;
    field->has_presence = !owner->proto3 || field->message || owner->message->is_map_entry ||
                          number_of(self, descriptor, FIELD_OPTIONAL, false);
    read_default(self, descriptor, scope, field);
}

/* proto3 makes a oneof for each optional field, which is of no interest to scripts. */
static void join_oneof(loader_t *self, view_t descriptor, GArray *oneofs, protobuf_field_t *field)
{
    int32_t index = number_of(self, descriptor, FIELD_ONEOF, -1);
    if (index == -1 || number_of(self, descriptor, FIELD_OPTIONAL, false))
        return;
    if ((uint32_t)index >= oneofs->len || field->repeated) {
        fail(self, "the field %s cannot be in its oneof", field->name.data);
        return;
    }
    oneof_t *oneof = &g_array_index(oneofs, oneof_t, index);
    if (!oneof->first)
        oneof->first = field;
    field->oneof = oneof->name;
    field->slot = oneof->first->slot;
    field->has_presence = true;
}

static char *json_name_of(loader_t *self, view_t descriptor, view_t name)
{
    char *given = text_of(self, descriptor, FIELD_JSON_NAME);
    if (*given)
        return given;
    char *made = keep(self, name), *end = made;
    for (size_t i = 0; i < name.length; i++)
        if (name.data[i] != '_')
            *end++ = i && name.data[i - 1] == '_' ? g_ascii_toupper(name.data[i]) : name.data[i];
    *end = '\0';
    return made;
}

static void index_fields(loader_t *self, protobuf_message_t *message, const GArray *descriptors)
{
    for (uint32_t i = 0; i < message->field_count && !self->error; i++) {
        protobuf_field_t *field = &message->fields[i];
        if (field->number <= (i > 0 ? field[-1].number : 0) || field->number > WIRE_MAX_NUMBER)
            fail(self, "%s.%s cannot have its number", message->name, field->name.data);
        if (is_new(self, message->by_name, field->name.data))
            g_hash_table_insert(message->by_name, (char *)field->name.data, field);
        message->guesses[protobuf_guess_place(field->name)] = (uint8_t)i;
        message->required_count += field->required;
    }
    for (uint32_t i = 0; i < message->field_count && !self->error; i++) {
        protobuf_field_t *field = &message->fields[i];
        char *name = json_name_of(self, g_array_index(descriptors, view_t, i), field->name);
        if (!g_hash_table_contains(message->by_name, name))
            g_hash_table_insert(message->by_name, name, field);
    }
}

static bool is_valid_entry(const protobuf_message_t *entry)
{
    if (entry->field_count != 2)
        return false;
    const protobuf_field_t *key = &entry->fields[0], *value = &entry->fields[1];
    return !key->repeated && !value->repeated && !key->oneof && !key->message &&
           key->type != PROTOBUF_DOUBLE && key->type != PROTOBUF_FLOAT;
}

static int compare_fields(const void *left, const void *right, void *self)
{
    int32_t a = number_of(self, *(const view_t *)left, FIELD_NUMBER, 0);
    int32_t b = number_of(self, *(const view_t *)right, FIELD_NUMBER, 0);
    return (a > b) - (a < b);
}

static void define_message(loader_t *self, const declared_t *declared)
{
    protobuf_message_t *message = declared->message;
    g_autoptr(GArray) oneofs = g_array_new(FALSE, FALSE, sizeof(oneof_t));
    for (view_t rest = declared->descriptor, part; next(self, &rest, MESSAGE_ONEOF, &part);)
        g_array_append_vals(oneofs, &(oneof_t){.name = name_of(self, part, "", "")}, 1);
    g_autoptr(GArray) descriptors = list_of(self, declared->descriptor, MESSAGE_FIELD);
    g_array_sort_with_data(descriptors, compare_fields, self);
    message->fields = g_new0(protobuf_field_t, descriptors->len);
    message->field_count = descriptors->len;
    for (uint32_t i = 0; i < message->field_count && !self->error; i++) {
        message->fields[i].slot = i;
        read_field(self, g_array_index(descriptors, view_t, i), declared, &message->fields[i]);
        join_oneof(self, g_array_index(descriptors, view_t, i), oneofs, &message->fields[i]);
    }
    index_fields(self, message, descriptors);
    if (message->is_map_entry && !is_valid_entry(message))
        fail(self, "%s is not the entry of a map", message->name);
    message->form = well_known_form(message);
}

static const protobuf_message_t *message_of(loader_t *self, view_t method, uint32_t number,
                                            const char *service)
{
    const char *name = resolve(self, text_of(self, method, number), service);
    const protobuf_message_t *message = g_hash_table_lookup(self->schema->messages, name);
    if (!message)
        fail_missing(self, service, name);
    return message;
}

static void define_service(loader_t *self, view_t descriptor, const char *package)
{
    g_autoptr(GArray) methods = list_of(self, descriptor, SERVICE_METHOD);
    protobuf_service_t *service = g_new(protobuf_service_t, 1);
    *service = (protobuf_service_t){name_of(self, descriptor, package, "."),
                                    g_new0(protobuf_method_t, methods->len), methods->len};
    g_ptr_array_add(self->schema->services, service);
    for (size_t i = 0; i < methods->len && !self->error; i++) {
        view_t part = g_array_index(methods, view_t, i);
        const char *name = name_of(self, part, service->name, "/");
        g_autofree char *path = g_strconcat("/", name, NULL);
        service->methods[i] = (protobuf_method_t){
            .name = name,
            .path = keep(self, view_of(path)),
            .input = message_of(self, part, METHOD_INPUT, service->name),
            .output = message_of(self, part, METHOD_OUTPUT, service->name),
            .client_streaming = number_of(self, part, METHOD_CLIENT_STREAMING, false),
            .server_streaming = number_of(self, part, METHOD_SERVER_STREAMING, false),
        };
        if (is_new(self, self->schema->methods, name))
            g_hash_table_insert(self->schema->methods, (char *)name, &service->methods[i]);
    }
}

static GArray *distinct_files(loader_t *self, view_t set)
{
    GArray *files = g_array_new(FALSE, FALSE, sizeof(view_t));
    g_autoptr(GHashTable) seen = g_hash_table_new(g_str_hash, g_str_equal);
    for (view_t file; next(self, &set, SET_FILE, &file);) {
        char *name = text_of(self, file, NAME);
        if (!*name || g_hash_table_add(seen, name))
            g_array_append_val(files, file);
    }
    if (files->len == 0)
        fail(self, "this is not a descriptor set: it describes no file");
    return files;
}

protobuf_schema_t *protobuf_schema_load(view_t bytes, GError **error)
{
    g_autoptr(GArray) declared = g_array_new(FALSE, FALSE, sizeof(declared_t));
    loader_t self = {.schema = protobuf_schema_new(), .declared = declared};
    g_autoptr(GArray) files = distinct_files(&self, bytes);
    for (size_t i = 0; i < files->len; i++)
        declare_file(&self, g_array_index(files, view_t, i));
    for (size_t i = 0; i < declared->len && !self.error; i++)
        define_message(&self, &g_array_index(declared, declared_t, i));
    for (size_t i = 0; i < files->len; i++) {
        view_t rest = g_array_index(files, view_t, i);
        const char *package = text_of(&self, rest, FILE_PACKAGE);
        for (view_t service; next(&self, &rest, FILE_SERVICE, &service);)
            define_service(&self, service, package);
    }
    if (self.error) {
        g_propagate_error(error, self.error);
        protobuf_schema_destroy(&self.schema);
    }
    return self.schema;
}
