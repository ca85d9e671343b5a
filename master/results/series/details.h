/* The bulk of a full summary: the histograms, series and blocks of its rows. They are noted
 * quickly, and then written into the rows, within a budget, on any thread. */
#pragma once

#include <jansson.h>

#include "master/results/series/series.h"
#include "master/summary/values.h"

typedef struct details details_t;

/* The keys of a stream's times in the summary. */
extern const char *const details_stream_times[STREAM_TIMES];

/* `from` and `until` bound the time measured. */
details_t *details_new(const series_store_t *store, usec_t from, usec_t until);

/* The row must last until the details are written. With no `self`, as for a brief summary, these
 * do nothing. */
void details_add_histogram(details_t *self, json_t *row, const char *key,
                           const histogram_t *histogram);
void details_add_series(details_t *self, json_t *row, const series_t *series);

/* Also destroys them. `overall` is the summary's own series, or NULL. */
void details_write(details_t **self, const json_t *overall, value_buckets_fn *buckets);
