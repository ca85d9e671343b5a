/* The name by which a master knows a worker or ctl: "HOST-PID-RANDOM". */
#pragma once

#include "common/base/error.h"

enum { NODE_ID_MAX_HOST = 200 };

/* A name for this process that no other has. The caller frees it. */
char *node_id_new(void);

/* What this process's ids call its machine, in place of the system's host name. Call it before
 * any thread starts. */
bool node_id_set_host(const char *host, GError **error);

/* The HOST of an id, or all of an id of another form. The caller frees it. */
char *node_id_host(const char *id);

/* Orders the names of hosts for a GTree, with lab2 before lab10. */
int node_id_compare_hosts(const void *a, const void *b, void *unused);
