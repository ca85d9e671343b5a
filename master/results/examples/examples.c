#include "master/results/examples/examples.h"

#include "master/results/examples/spread.h"

enum {
    MOST_FOR_NAME = 8,
    SHARED = 400,         /* in each of the summary's lists, split evenly over the names */
    LIST_BYTES = 1000000, /* of each */
};

typedef enum { FAILED, SLOWEST, LISTS } list_t;

typedef struct {
    name_table_key_t key; /* name, method */
    GPtrArray *lists[LISTS];
    usec_t width; /* of the spans that each have a slowest */
    bool is_covered;
} named_t;

struct examples {
    const plan_t *plan;
    usec_t started_utc;
    name_table_t *names;
    GPtrArray *slowest; /* of all, the slowest first */
};

static void named_clear(void *pointer)
{
    named_t *named = pointer;
    for (list_t list = 0; list < LISTS; list++)
        g_ptr_array_unref(named->lists[list]);
}

examples_t *examples_new(const results_config_t *config)
{
    static const name_table_type_t type = {
        sizeof(named_t), named_clear, {0, {NAME_TABLE_TEXT(NAME_TABLE_OTHER)}}};
    examples_t *self = g_new(examples_t, 1);
    *self = (examples_t){config->plan, config->started_utc,
                         name_table_new(&type, (size_t)config->settings->max_names),
                         example_list_new()};
    plan_spare_names(self->plan, SCOPE_REQUEST, self->names);
    return self;
}

void examples_destroy(examples_t **self_pointer)
{
    examples_t *self = g_steal_pointer(self_pointer);
    if (!self)
        return;
    name_table_destroy(&self->names);
    g_ptr_array_unref(self->slowest);
    g_free(self);
}

static named_t *named_of(examples_t *self, const delta_sample_t *sample)
{
    named_t *named =
        name_table_get(self->names, &(name_table_key_t){0, {sample->name, sample->method}});
    if (named->width == 0) {
        for (list_t list = 0; list < LISTS; list++)
            named->lists[list] = example_list_new();
        named->width = SECOND;
        named->is_covered = plan_covers(self->plan, SCOPE_REQUEST, &named->key);
    }
    return named;
}

static const delta_sample_t *sample_of(const void *element)
{
    return &(*(example_t *const *)element)->sample;
}

static void add_if_among_slowest(GPtrArray *slowest, example_t *example)
{
    guint place = slowest->len;
    while (place > 0 && sample_of(&slowest->pdata[place - 1])->latency < example->sample.latency)
        place--;
    g_ptr_array_insert(slowest, (int)place, example_ref(example));
    g_ptr_array_set_size(slowest, (int)MIN(slowest->len, DELTA_MAX_SLOWEST));
}

void examples_add(examples_t *self, const delta_t *delta, const char *worker)
{
    for (size_t i = 0; i < delta_count(delta, DELTA_FAILED); i++) {
        const delta_sample_t *sample = delta_at(delta, DELTA_FAILED, i);
        GPtrArray *list = named_of(self, sample)->lists[FAILED];
        spread_insert(list, example_new(sample, worker));
        spread_failures(list, MOST_FOR_NAME);
    }
    for (size_t i = 0; i < delta_count(delta, DELTA_SLOWEST); i++) {
        example_t *example = example_new(delta_at(delta, DELTA_SLOWEST, i), worker);
        named_t *named = named_of(self, &example->sample);
        add_if_among_slowest(self->slowest, example);
        spread_insert(named->lists[SLOWEST], example);
        spread_slowest(named->lists[SLOWEST], MOST_FOR_NAME, &named->width);
    }
}

static int earliest_first(const void *first, const void *second)
{
    usec_t a = sample_of(first)->started_at, b = sample_of(second)->started_at;
    return (a > b) - (a < b);
}

static int slowest_first(const void *first, const void *second)
{
    usec_t a = sample_of(first)->latency, b = sample_of(second)->latency;
    return (a < b) - (a > b);
}

static int covered_first(const void *first, const void *second)
{
    return (*(named_t *const *)second)->is_covered - (*(named_t *const *)first)->is_covered;
}

static GPtrArray *copy_of(const GPtrArray *list)
{
    GPtrArray *copy = example_list_new();
    for (size_t i = 0; i < list->len; i++)
        g_ptr_array_add(copy, example_ref(list->pdata[i]));
    return copy;
}

static GPtrArray *choose(const examples_t *self, const GPtrArray *names, list_t list)
{
    size_t having = 0, bytes = 0;
    for (size_t i = 0; i < names->len; i++)
        having += ((const named_t *)names->pdata[i])->lists[list]->len > 0;
    GPtrArray *chosen = list == SLOWEST ? copy_of(self->slowest) : example_list_new();
    for (size_t i = 0; i < names->len && bytes < LIST_BYTES; i++) {
        const named_t *named = names->pdata[i];
        size_t share = named->is_covered ? MOST_FOR_NAME : MAX(SHARED / MAX(having, 1), 1);
        g_autoptr(GPtrArray) own = copy_of(named->lists[list]);
        if (list == FAILED)
            spread_failures(own, share);
        else
            spread_slowest(own, share, &(usec_t){named->width});
        for (size_t at = 0; at < own->len; at++) {
            if (list == SLOWEST && g_ptr_array_find(self->slowest, own->pdata[at], NULL))
                continue;
            bytes += example_size(own->pdata[at]);
            g_ptr_array_add(chosen, example_ref(own->pdata[at]));
        }
    }
    return chosen;
}

/* Takes over the list. */
static json_t *list_json(const examples_t *self, GPtrArray *list, GCompareFunc order)
{
    json_t *json = json_array();
    g_ptr_array_sort(list, order);
    for (size_t i = 0; i < list->len; i++)
        json_array_append_new(json, example_json(list->pdata[i], self->started_utc));
    g_ptr_array_unref(list);
    return json;
}

static json_t *lists_json(const examples_t *self, GPtrArray *failed, GPtrArray *slowest)
{
    return json_pack("{soso}", "failed", list_json(self, failed, earliest_first), "slowest",
                     list_json(self, slowest, slowest_first));
}

json_t *examples_json(const examples_t *self)
{
    g_autoptr(GPtrArray) names = name_table_sorted(self->names, covered_first);
    return lists_json(self, choose(self, names, FAILED), choose(self, names, SLOWEST));
}

json_t *examples_of_request(const examples_t *self, const char *method, const char *name)
{
    const named_t *named =
        name_table_find(self->names, &(name_table_key_t){0, {view_of(name), view_of(method)}});
    return named ? lists_json(self, copy_of(named->lists[FAILED]), copy_of(named->lists[SLOWEST]))
                 : lists_json(self, example_list_new(), example_list_new());
}
