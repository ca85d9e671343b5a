#include "master/monitoring.h"

#include "master/master_internal.h"

void monitoring_tick(master_t *master, scraper_t **scraper)
{
    run_t *run = master->run;
    if (!run || run_state(run) != RUN_GOING) {
        scraper_destroy(scraper);
        return;
    }
    const plan_t *plan = run_context(run)->plan;
    if (plan->endpoint_count == 0)
        return;
    if (!*scraper)
        *scraper = scraper_new(plan, master->now - run_elapsed(run, master->now));
    for (scrape_t *scrape; (scrape = scraper_take(*scraper)); scrape_free(scrape))
        results_add_scrape(run_results(run), scrape);
}
