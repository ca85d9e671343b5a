/* Scrapes each of a plan's endpoints once a second, on a thread of its own. */
#pragma once

#include "common/plan/plan.h"
#include "master/monitor/scrape.h"

typedef struct scraper scraper_t;

/* `origin` is the start of the run on the monotonic clock. The plan must outlive the scraper. */
scraper_t *scraper_new(const plan_t *plan, usec_t origin);

/* Abandons any scrape that is under way. */
void scraper_destroy(scraper_t **self);

/* The next scrape that has ended, for the caller to free; or NULL. */
scrape_t *scraper_take(scraper_t *self);
