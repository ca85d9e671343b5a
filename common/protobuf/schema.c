#include "common/protobuf/schema.h"

#include <stdlib.h>

#include "common/base/text.h"

enum { MAX_LISTED = 12, MAX_SHOWN = 200 };

static void message_free(void *data)
{
    protobuf_message_t *message = data;
    g_hash_table_unref(message->by_name);
    g_free(message->fields);
    g_free(message);
}

static void enum_free(void *data)
{
    protobuf_enum_t *enumeration = data;
    g_hash_table_unref(enumeration->numbers);
    g_hash_table_unref(enumeration->names);
    g_free(enumeration);
}

static void service_free(void *data)
{
    protobuf_service_t *service = data;
    g_free(service->methods);
    g_free(service);
}

protobuf_schema_t *protobuf_schema_new(void)
{
    protobuf_schema_t *self = g_new(protobuf_schema_t, 1);
    *self = (protobuf_schema_t){
        .services = g_ptr_array_new_with_free_func(service_free),
        .messages = g_hash_table_new_full(g_str_hash, g_str_equal, NULL, message_free),
        .enums = g_hash_table_new_full(g_str_hash, g_str_equal, NULL, enum_free),
        .methods = g_hash_table_new(g_str_hash, g_str_equal),
        .texts = g_string_chunk_new(4096),
    };
    return self;
}

void protobuf_schema_destroy(protobuf_schema_t **self)
{
    if (!*self)
        return;
    g_ptr_array_unref((*self)->services);
    g_hash_table_unref((*self)->messages);
    g_hash_table_unref((*self)->enums);
    g_hash_table_unref((*self)->methods);
    g_string_chunk_free((*self)->texts);
    g_clear_pointer(self, g_free);
}

static GPtrArray *names_new(void)
{
    return g_ptr_array_new_null_terminated(1, NULL, TRUE);
}

static int compare_names(const void *left, const void *right)
{
    return strcmp(*(char *const *)left, *(char *const *)right);
}

static GPtrArray *keys_of(GHashTable *table)
{
    GPtrArray *names = names_new();
    GHashTableIter iterator;
    g_hash_table_iter_init(&iterator, table);
    for (void *name; g_hash_table_iter_next(&iterator, &name, NULL);)
        g_ptr_array_add(names, name);
    g_ptr_array_sort(names, compare_names);
    return names;
}

/* A name that lacks only its package, or an enum's prefix, is nearer than any slip. */
static const char *nearest_name(const char *word, const GPtrArray *known)
{
    for (size_t i = 0; i < known->len; i++) {
        const char *name = known->pdata[i];
        size_t length = strlen(name);
        if (length > strlen(word) && g_str_has_suffix(name, word) &&
            strchr("._", name[length - strlen(word) - 1]))
            return name;
    }
    return text_nearest(word, (const char *const *)known->pdata);
}

/* Frees `known`. */
static void report_unknown(GError **error, const char *owner, const char *noun, view_t name,
                           GPtrArray *known)
{
    g_autofree char *word = text_printable((view_t){name.data, MIN(name.length, MAX_SHOWN)});
    const char *nearest = nearest_name(word, known);
    g_autofree char *all = g_strjoinv(", ", (char **)known->pdata);
    if (nearest)
        error_set(error, "%s has no %s \"%s\"; did you mean \"%s\"?", owner, noun, word, nearest);
    else if (known->len > 0 && known->len <= MAX_LISTED)
        error_set(error, "%s has no %s \"%s\"; it has %s", owner, noun, word, all);
    else
        error_set(error, "%s has no %s \"%s\"", owner, noun, word);
    g_ptr_array_unref(known);
}

static bool holds_nul(view_t name)
{
    return memchr(name.data, '\0', name.length) != NULL;
}

/* `separator` is NULL, or points to a byte of the name that is read as a slash. */
static void *look_up(GHashTable *table, view_t name, const char *separator)
{
    char key[PROTOBUF_MAX_NAME + 1];
    if (name.length >= sizeof key || holds_nul(name))
        return NULL;
    memcpy(key, name.data, name.length);
    key[name.length] = '\0';
    if (separator)
        key[separator - name.data] = '/';
    return g_hash_table_lookup(table, key);
}

const protobuf_message_t *protobuf_schema_message(const protobuf_schema_t *self, view_t name,
                                                  GError **error)
{
    const protobuf_message_t *message = look_up(self->messages, name, NULL);
    if (!message && error)
        report_unknown(error, "the schema", "message", name, keys_of(self->messages));
    return message;
}

static view_t after(view_t text, const char *separator)
{
    if (!separator)
        return text;
    return (view_t){separator + 1, (size_t)(text.data + text.length - separator - 1)};
}

const protobuf_message_t *protobuf_schema_url(const protobuf_schema_t *self, view_t url,
                                              GError **error)
{
    return protobuf_schema_message(self, after(url, memrchr(url.data, '/', url.length)), error);
}

static void report_method(const protobuf_service_t *service, view_t name, GError **error)
{
    GPtrArray *known = names_new();
    for (size_t i = 0; i < service->method_count; i++)
        g_ptr_array_add(known, strchr(service->methods[i].name, '/') + 1);
    report_unknown(error, service->name, "method", name, known);
}

static void report_service(const protobuf_schema_t *const *schemas, size_t count,
                           view_t service_name, view_t method_name, GError **error)
{
    g_autoptr(GHashTable) services = g_hash_table_new(g_str_hash, g_str_equal);
    for (size_t i = 0; i < count; i++) {
        for (size_t j = 0; j < schemas[i]->services->len; j++) {
            protobuf_service_t *service = schemas[i]->services->pdata[j];
            g_hash_table_insert(services, (char *)service->name, service);
        }
    }
    const protobuf_service_t *service = look_up(services, service_name, NULL);
    if (service)
        report_method(service, method_name, error);
    else
        report_unknown(error, "the schema", "service", service_name, keys_of(services));
}

const protobuf_method_t *protobuf_find_method(const protobuf_schema_t *const *schemas, size_t count,
                                              view_t name, GError **error)
{
    if (name.length > 0 && name.data[0] == '/')
        name = after(name, name.data);
    const char *separator = memchr(name.data, '/', name.length);
    if (!separator)
        separator = memrchr(name.data, '.', name.length);
    if (!separator) {
        g_autofree char *word = text_printable((view_t){name.data, MIN(name.length, MAX_SHOWN)});
        error_set(error, "\"%s\" names no service; write a method as \"package.Service/Method\"",
                  word);
        return NULL;
    }
    for (size_t i = 0; i < count; i++) {
        const protobuf_method_t *method = look_up(schemas[i]->methods, name, separator);
        if (method)
            return method;
    }
    report_service(schemas, count, (view_t){name.data, (size_t)(separator - name.data)},
                   after(name, separator), error);
    return NULL;
}

const protobuf_method_t *protobuf_schema_method(const protobuf_schema_t *self, view_t name,
                                                GError **error)
{
    return protobuf_find_method(&self, 1, name, error);
}

const protobuf_field_t *protobuf_field_named(const protobuf_message_t *self, view_t name,
                                             GError **error)
{
    size_t guess = self->guesses[protobuf_guess_place(name)];
    if (guess < self->field_count && view_equal(self->fields[guess].name, name))
        return &self->fields[guess];
    const protobuf_field_t *field = g_hash_table_lookup(self->by_name, name.data);
    if (field && !holds_nul(name))
        return field;
    GPtrArray *known = names_new();
    for (uint32_t i = 0; i < self->field_count; i++)
        g_ptr_array_add(known, (char *)self->fields[i].name.data);
    report_unknown(error, self->name, "field", name, known);
    return NULL;
}

bool protobuf_enum_number(const protobuf_enum_t *self, view_t name, int32_t *number, GError **error)
{
    void *found;
    if (!g_hash_table_lookup_extended(self->numbers, name.data, NULL, &found) || holds_nul(name)) {
        report_unknown(error, self->name, "value", name, keys_of(self->numbers));
        return false;
    }
    *number = GPOINTER_TO_INT(found);
    return true;
}

static int compare_number(const void *number, const void *field)
{
    return (int)*(const uint32_t *)number - (int)((const protobuf_field_t *)field)->number;
}

const protobuf_field_t *protobuf_field_numbered(const protobuf_message_t *self, uint32_t number)
{
    if (number - 1 < self->field_count && self->fields[number - 1].number == number)
        return &self->fields[number - 1];
    if (self->field_count == 0)
        return NULL;
    return bsearch(&number, self->fields, self->field_count, sizeof *self->fields, compare_number);
}
