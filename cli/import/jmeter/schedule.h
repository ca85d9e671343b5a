/* When the users of each kind of thread group start and end. */
#pragma once

#include "cli/import/jmeter/context.h"

typedef struct {
    GPtrArray *keys;     /* of throng.group */
    const char *only_if; /* Lua, if -e decides whether the group runs at all */
} jmx_schedule_t;

/* Also fills in what `group` says of its schedule. Returns false for one that runs nothing. */
bool jmx_schedule(jmx_t *self, jmx_group_t *group, jmx_schedule_t *schedule);
