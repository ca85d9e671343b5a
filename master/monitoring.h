/* Joins a master's run to the scraper of its monitors. */
#pragma once

#include "master/master.h"
#include "master/monitor/scraper.h"

/* Has a scraper for as long as a run with monitors is going, and gives the run its scrapes. Call
 * it after each tick of the master. */
void monitoring_tick(master_t *master, scraper_t **scraper);
