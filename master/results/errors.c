#include "master/results/errors.h"

#include "common/base/text.h"
#include "common/base/units.h"
#include "common/stats/label.h"
#include "common/stats/name_table.h"
#include "master/summary/values.h"

enum { MAX_SCRIPT_ERRORS = 100, MAX_WORKERS_NAMED = 5 };

typedef struct {
    name_table_key_t key; /* kind, name, method and message; for a script error, the message */
    uint64_t count;
    int64_t first_second, last_second;
    char *traceback;
    json_t *workers;
} error_entry_t;

struct errors {
    size_t max_texts;
    usec_t started_utc;
    name_table_t *errors, *generator_errors, *script_errors;
};

static void entry_clear(void *pointer)
{
    error_entry_t *entry = pointer;
    g_free(entry->traceback);
    json_decref(entry->workers);
}

static const name_table_type_t error_type = {
    sizeof(error_entry_t), NULL, {FAILURE_OTHER, {NAME_TABLE_TEXT(NAME_TABLE_OTHER)}}};
static const name_table_type_t generator_error_type = {
    sizeof(error_entry_t), NULL, {FAILURE_GENERATOR, {NAME_TABLE_TEXT(NAME_TABLE_OTHER)}}};
static const name_table_type_t script_error_type = {
    sizeof(error_entry_t), entry_clear, {0, {NAME_TABLE_TEXT(NAME_TABLE_OTHER)}}};

errors_t *errors_new(size_t max_texts, usec_t started_utc)
{
    errors_t *self = g_new(errors_t, 1);
    *self = (errors_t){.max_texts = max_texts,
                       .started_utc = started_utc,
                       .errors = name_table_new(&error_type, max_texts),
                       .generator_errors = name_table_new(&generator_error_type, max_texts),
                       .script_errors = name_table_new(&script_error_type, MAX_SCRIPT_ERRORS)};
    return self;
}

void errors_destroy(errors_t **self_pointer)
{
    errors_t *self = g_steal_pointer(self_pointer);
    if (!self)
        return;
    name_table_destroy(&self->errors);
    name_table_destroy(&self->generator_errors);
    name_table_destroy(&self->script_errors);
    g_free(self);
}

void errors_reset(errors_t *self)
{
    name_table_destroy(&self->errors);
    self->errors = name_table_new(&error_type, self->max_texts);
}

static void add_error(name_table_t *table, const delta_error_t *error, int64_t second)
{
    name_table_key_t key = {error->kind, {error->name, error->method, error->message}};
    error_entry_t *entry = name_table_get(table, &key);
    entry->first_second = entry->count > 0 ? MIN(entry->first_second, second) : second;
    entry->last_second = MAX(entry->last_second, second);
    entry->count += error->count;
}

static void name_worker(json_t *workers, const char *worker)
{
    if (json_array_size(workers) == MAX_WORKERS_NAMED)
        return;
    json_auto_t *id = value_text_or_null(worker);
    for (size_t i = 0; i < json_array_size(workers); i++)
        if (json_equal(json_array_get(workers, i), id))
            return;
    json_array_append(workers, id);
}

static void add_script_error(errors_t *self, const delta_script_error_t *error, const char *worker)
{
    error_entry_t *entry =
        name_table_get(self->script_errors, &(name_table_key_t){0, {error->message}});
    if (!entry->traceback) {
        entry->traceback = label_new_lines(error->traceback);
        entry->workers = json_array();
    }
    entry->count += error->count;
    name_worker(entry->workers, worker);
}

void errors_add(errors_t *self, const delta_t *delta, const results_delta_t *origin)
{
    for (size_t i = 0; i < delta_count(delta, DELTA_ERRORS); i++) {
        const delta_error_t *error = delta_at(delta, DELTA_ERRORS, i);
        if (error->kind == FAILURE_GENERATOR)
            add_error(self->generator_errors, error, origin->second);
        else if (origin->measured)
            add_error(self->errors, error, origin->second);
    }
    for (size_t i = 0; i < delta_count(delta, DELTA_SCRIPT_ERRORS); i++)
        add_script_error(self, delta_at(delta, DELTA_SCRIPT_ERRORS, i), origin->worker);
}

static int most_frequent_first(const void *first, const void *second)
{
    uint64_t a = (*(const error_entry_t *const *)first)->count;
    uint64_t b = (*(const error_entry_t *const *)second)->count;
    return a == b ? name_table_compare_texts(first, second) : (a < b) - (a > b);
}

static json_t *error_json(const errors_t *self, const error_entry_t *entry)
{
    json_t *json = json_object();
    value_set(json, "method", json_string(entry->key.texts[1].data));
    value_set(json, "name", json_string(entry->key.texts[0].data));
    value_set(json, "kind", json_string(failure_name((failure_t)entry->key.number)));
    value_set(json, "message", json_string(entry->key.texts[2].data));
    value_set_count(json, "count", entry->count);
    value_set(json, "first_seen", value_utc(self->started_utc + entry->first_second * SECOND));
    value_set(json, "last_seen", value_utc(self->started_utc + entry->last_second * SECOND));
    return json;
}

json_t *errors_json(const errors_t *self)
{
    g_autoptr(GPtrArray) sorted = name_table_sorted(self->errors, most_frequent_first);
    g_ptr_array_extend_and_steal(sorted,
                                 name_table_sorted(self->generator_errors, most_frequent_first));
    g_ptr_array_sort(sorted, most_frequent_first);
    json_t *errors = json_array();
    for (size_t i = 0; i < sorted->len; i++)
        json_array_append_new(errors, error_json(self, sorted->pdata[i]));
    return errors;
}

json_t *errors_of_scripts_json(const errors_t *self)
{
    g_autoptr(GPtrArray) sorted = name_table_sorted(self->script_errors, most_frequent_first);
    json_t *errors = json_array();
    for (size_t i = 0; i < sorted->len; i++) {
        const error_entry_t *entry = sorted->pdata[i];
        json_t *json = json_object();
        value_set(json, "message", json_string(entry->key.texts[0].data));
        value_set(json, "traceback", json_string(entry->traceback));
        value_set_count(json, "count", entry->count);
        value_set(json, "workers", json_deep_copy(entry->workers));
        json_array_append_new(errors, json);
    }
    return errors;
}

/* Sets `first` to the key of the first entry, if there is any. */
static int64_t count_all(const name_table_t *table, const name_table_key_t **first)
{
    uint64_t count = 0;
    for (size_t i = 0; i < name_table_count(table); i++)
        count += ((const error_entry_t *)name_table_at(table, i))->count;
    *first = name_table_count(table) > 0 ? name_table_at(table, 0) : NULL;
    return (int64_t)MIN(count, INT64_MAX);
}

void errors_list_invalid_reasons(const errors_t *self, json_t *invalid_reasons)
{
    const name_table_key_t *first;
    int64_t count = count_all(self->script_errors, &first);
    if (first)
        json_array_append_new(invalid_reasons,
                              json_sprintf("%s script error%s: %s", units_count(count).text,
                                           count == 1 ? "" : "s, the first of them",
                                           first->texts[0].data));
    count = count_all(self->generator_errors, &first);
    if (first)
        json_array_append_new(
            invalid_reasons,
            json_sprintf("%s request%s failed in the generator, not at the target: %s",
                         units_count(count).text, text_plural(count), first->texts[2].data));
}
