/* The hosts that --ssh names, on the command line or in a file. */
#pragma once

#include "common/base/error.h"
#include "common/base/view.h"

enum { HOSTS_MAX = 1000 };

/* Each of `values` is a list of hosts, or "@FILE". Returns every host once, in order, as
 * "[USER@]HOST[:PORT]". No shell or ssh can take one for anything but a name. */
GPtrArray *hosts_read(const GPtrArray *values, GError **error);

/* Adds the hosts in a file's content. Errors start with "name:line: ". */
bool hosts_add_file(GPtrArray *hosts, const char *name, view_t content, GError **error);

/* A host as ssh's argument. The caller frees it. */
char *hosts_destination(const char *host);

/* What to add to a complaint about a host, in case it was meant as a file; or "". */
const char *hosts_advice(const char *word);
