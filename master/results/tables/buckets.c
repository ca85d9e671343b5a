#include "master/results/tables/buckets.h"

#include "master/summary/values.h"

/* Past the first limit, rows lose their name; past the second, their group and status too. */
enum { MAX_NAMED_ROWS = 2000, MAX_NAMELESS_ROWS = 200 };

enum { STATUS_UNKNOWN = STATUS_LIMIT, STATUSES };

#define MS MILLISECOND
static const usec_t bounds[] = {
    1 * MS,    2 * MS,    5 * MS,    10 * MS,     20 * MS,     30 * MS,  50 * MS,   75 * MS,
    100 * MS,  150 * MS,  200 * MS,  300 * MS,    500 * MS,    750 * MS, 1000 * MS, 1500 * MS,
    2000 * MS, 3000 * MS, 5000 * MS, 10 * SECOND, 30 * SECOND, MINUTE};

enum { BOUNDS = G_N_ELEMENTS(bounds) };

typedef struct {
    uint64_t counts[BOUNDS + 1], sum;
} tally_t;

typedef struct {
    name_table_key_t key; /* 1 + group * STATUSES + status; name, method */
    tally_t tally;
} bucket_row_t;

struct buckets {
    const plan_t *plan;
    name_table_t *named, *nameless;
};

static const name_table_type_t row_type = {
    sizeof(bucket_row_t), NULL, {0, {NAME_TABLE_TEXT(NAME_TABLE_OTHER)}}};

buckets_t *buckets_new(const plan_t *plan)
{
    buckets_t *self = g_new(buckets_t, 1);
    *self = (buckets_t){plan, name_table_new(&row_type, MAX_NAMED_ROWS),
                        name_table_new(&row_type, MAX_NAMELESS_ROWS)};
    return self;
}

void buckets_destroy(buckets_t **self)
{
    if (!*self)
        return;
    name_table_destroy(&(*self)->named);
    name_table_destroy(&(*self)->nameless);
    g_clear_pointer(self, g_free);
}

static void tally_add(tally_t *self, const packed_histogram_t *latencies)
{
    packed_histogram_count(latencies, bounds, BOUNDS, self->counts);
    self->sum += latencies->sum;
}

static uint64_t tally_count(const tally_t *self)
{
    uint64_t count = 0;
    for (size_t i = 0; i <= BOUNDS; i++)
        count += self->counts[i];
    return count;
}

/* Changes nothing unless all of the part is there. */
static bool tally_remove(tally_t *self, const tally_t *part)
{
    tally_t rest = *self;
    bool overdrawn = __builtin_sub_overflow(rest.sum, part->sum, &rest.sum);
    for (size_t i = 0; i <= BOUNDS; i++)
        overdrawn |= __builtin_sub_overflow(rest.counts[i], part->counts[i], &rest.counts[i]);
    if (!overdrawn)
        *self = rest;
    return !overdrawn;
}

static void add_to_row(buckets_t *self, const delta_request_t *request, uint64_t status,
                       const tally_t *tally)
{
    if (tally_count(tally) == 0)
        return;
    name_table_key_t key = {1 + request->group * STATUSES + status,
                            {request->name, request->method}};
    bool has_name = !view_equal(request->name, row_type.other.texts[0]);
    bucket_row_t *row = has_name ? name_table_get(self->named, &key) : NULL;
    if (!row || row->key.number == 0)
        row = name_table_get(self->nameless,
                             &(name_table_key_t){key.number, {row_type.other.texts[0]}});
    row->tally.sum += tally->sum;
    for (size_t i = 0; i <= BOUNDS; i++)
        row->tally.counts[i] += tally->counts[i];
}

/* What is left of a request record once the statuses that have their own latencies are taken. */
typedef struct {
    tally_t tally;
    /* The sum of the statuses that are left is the status, if only one is. */
    int64_t statuses, sum_of_statuses;
} rest_t;

void buckets_add(buckets_t *self, const delta_t *delta)
{
    size_t count = delta_count(delta, DELTA_REQUESTS);
    g_autofree rest_t *rests = g_new0(rest_t, count);
    for (size_t i = 0; i < count; i++) {
        const delta_request_t *request = delta_at(delta, DELTA_REQUESTS, i);
        tally_add(&rests[i].tally, &request->ok);
        tally_add(&rests[i].tally, &request->failed);
    }
    for (size_t i = 0; i < delta_count(delta, DELTA_STATUSES); i++) {
        const delta_status_t *item = delta_at(delta, DELTA_STATUSES, i);
        rests[item->request].statuses++;
        rests[item->request].sum_of_statuses += (int64_t)item->status;
    }
    for (size_t i = 0; i < delta_count(delta, DELTA_STATUS_TIMES); i++) {
        const delta_status_times_t *times = delta_at(delta, DELTA_STATUS_TIMES, i);
        rest_t *rest = &rests[times->request];
        tally_t part = {0};
        tally_add(&part, &times->latencies);
        if (!tally_remove(&rest->tally, &part))
            continue;
        add_to_row(self, delta_at(delta, DELTA_REQUESTS, times->request), times->status, &part);
        rest->statuses--;
        rest->sum_of_statuses -= (int64_t)times->status;
    }
    for (size_t i = 0; i < count; i++) {
        uint64_t status = (uint64_t)rests[i].sum_of_statuses;
        add_to_row(self, delta_at(delta, DELTA_REQUESTS, i),
                   rests[i].statuses == 1 ? MIN(status, STATUS_UNKNOWN) : STATUS_UNKNOWN,
                   &rests[i].tally);
    }
}

static json_t *row_json(const buckets_t *self, const bucket_row_t *row)
{
    const char *group = NAME_TABLE_OTHER;
    status_label_t status = {NAME_TABLE_OTHER};
    if (row->key.number > 0) {
        int number = (int)((row->key.number - 1) % STATUSES);
        group = self->plan->groups[(row->key.number - 1) / STATUSES].name;
        status = number == STATUS_UNKNOWN ? (status_label_t){"unknown"} : status_label(number);
    }
    json_t *counts = json_array();
    for (size_t i = 0; i <= BOUNDS; i++)
        json_array_append_new(counts, json_integer((json_int_t)row->tally.counts[i]));
    return json_pack("{sosssssssfso}", "group", value_text_or_null(group), "method",
                     row->key.texts[1].data, "name", row->key.texts[0].data, "status", status.text,
                     "sum_s", (double)row->tally.sum / SECOND, "counts", counts);
}

static void list_rows(const buckets_t *self, const name_table_t *table, json_t *rows)
{
    for (size_t i = 0; i < name_table_count(table); i++) {
        const bucket_row_t *row = name_table_at(table, i);
        if (tally_count(&row->tally) > 0)
            json_array_append_new(rows, row_json(self, row));
    }
}

json_t *buckets_json(const buckets_t *self)
{
    json_t *limits = json_array(), *rows = json_array();
    for (size_t i = 0; i < BOUNDS; i++)
        json_array_append_new(limits, json_real(clock_seconds(bounds[i])));
    list_rows(self, self->named, rows);
    list_rows(self, self->nameless, rows);
    return json_pack("{soso}", "bounds_s", limits, "rows", rows);
}
