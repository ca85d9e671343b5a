/* Finds the hosts whose latency is far above that of the rest. All run about the same mix of
 * users, so the likely cause is the machine or its link to the target. */
#pragma once

#include <jansson.h>

/* Sets "slow" in each of the summary's HOSTs. */
void slow_hosts_mark(json_t *hosts);
