#include "master/monitor/snapshot.h"

#include <math.h>

#include "common/base/units.h"

enum { MAX_LABEL_BYTES = 4 << 20 };

typedef struct {
    GPtrArray *series;
    GTree *by_labels; /* not hashed, since the endpoint chooses the keys */
} family_t;

struct snapshot {
    GHashTable *families; /* by name */
    size_t series_count, label_bytes;
};

static void series_free(void *series)
{
    g_free(((snapshot_series_t *)series)->labels);
    g_free(series);
}

static void family_free(void *pointer)
{
    family_t *family = pointer;
    g_tree_unref(family->by_labels);
    g_ptr_array_unref(family->series);
    g_free(family);
}

snapshot_t *snapshot_new(void)
{
    snapshot_t *self = g_new0(snapshot_t, 1);
    self->families = g_hash_table_new_full(g_str_hash, g_str_equal, g_free, family_free);
    return self;
}

void snapshot_destroy(snapshot_t **self)
{
    if (*self)
        g_hash_table_unref((*self)->families);
    g_clear_pointer(self, g_free);
}

static int compare_texts(const void *first, const void *second)
{
    return strcmp(first, second);
}

bool snapshot_add(snapshot_t *self, const exposition_sample_t *sample, GError **error)
{
    self->label_bytes += strlen(sample->labels);
    if (++self->series_count > SNAPSHOT_MAX_SERIES || self->label_bytes > MAX_LABEL_BYTES)
        return error_set(error,
                         "at %s, the series to follow pass %s, or %d MiB of labels; narrow them "
                         "with labels",
                         sample->name, units_count(SNAPSHOT_MAX_SERIES).text,
                         MAX_LABEL_BYTES >> 20);
    family_t *family = g_hash_table_lookup(self->families, sample->name);
    if (!family) {
        family = g_new(family_t, 1);
        *family =
            (family_t){g_ptr_array_new_with_free_func(series_free), g_tree_new(compare_texts)};
        g_hash_table_insert(self->families, g_strdup(sample->name), family);
    }
    /* Like Prometheus, it keeps the first of a series that is there twice. */
    if (g_tree_lookup(family->by_labels, sample->labels))
        return true;
    snapshot_series_t *series = g_new(snapshot_series_t, 1);
    *series = (snapshot_series_t){
        .labels = g_strdup(sample->labels), .value = sample->value, .timestamp = sample->timestamp};
    g_ptr_array_add(family->series, series);
    g_tree_insert(family->by_labels, series->labels, series);
    return true;
}

static void set_rate(snapshot_series_t *self, const snapshot_series_t *earlier, usec_t elapsed)
{
    double seconds = self->timestamp - earlier->timestamp;
    if (isnan(seconds))
        seconds = clock_seconds(elapsed);
    /* An exporter that collects less often than it is scraped repeats itself meanwhile. */
    if (seconds <= 0) {
        self->has_rate = earlier->has_rate;
        self->rate = earlier->rate;
        return;
    }
    self->has_rate = true;
    self->rate = self->value >= earlier->value ? (self->value - earlier->value) / seconds : NAN;
}

void snapshot_compare(snapshot_t *self, const snapshot_t *earlier, usec_t elapsed)
{
    GHashTableIter iterator;
    g_hash_table_iter_init(&iterator, self->families);
    for (void *name, *family; g_hash_table_iter_next(&iterator, &name, &family);) {
        const GPtrArray *all = ((family_t *)family)->series;
        const family_t *before = g_hash_table_lookup(earlier->families, name);
        for (guint i = 0; before && i < all->len; i++) {
            snapshot_series_t *series = all->pdata[i];
            const snapshot_series_t *same = g_tree_lookup(before->by_labels, series->labels);
            if (same)
                set_rate(series, same, elapsed);
        }
    }
}

const GPtrArray *snapshot_series(const snapshot_t *self, const char *metric)
{
    const family_t *family = g_hash_table_lookup(self->families, metric);
    return family ? family->series : NULL;
}
