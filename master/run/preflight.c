#include "master/run/preflight.h"

#include <math.h>

#include "common/base/units.h"

/* What a worker needs for itself: its loop, its connection to the master and name lookups. */
enum { RESERVED_DESCRIPTORS = 32 };

/* Only connections that are sure to be open count: an open group may never need all its users. */
static double connections_of(const plan_t *plan, const plan_group_t *group, int64_t users)
{
    double fixed = 0, fixed_connected = 0, weight = 0, weight_connected = 0;
    for (size_t i = 0; i < group->class_count && !group->open; i++) {
        const plan_class_t *class = &plan->classes[group->classes[i]];
        bool connected = class->http.pool_size == 0 && class->http.keep_alive;
        double own_weight = class->share.fixed_count > 0 ? 0 : class->share.weight;
        fixed += (double)class->share.fixed_count;
        fixed_connected += connected * (double)class->share.fixed_count;
        weight += own_weight;
        weight_connected += connected * own_weight;
    }
    double seated = fmin(fixed, (double)users);
    return (fixed > 0 ? seated * fixed_connected / fixed : 0) +
           (weight > 0 ? ((double)users - seated) * weight_connected / weight : 0);
}

/* The most that one group needs, or all that start a phase together. */
static double most_connections(const plan_t *plan, const plan_group_t *resized, int64_t users)
{
    double most = 0, together[PHASE_TEARDOWN + 1] = {0};
    for (uint32_t i = 0; i < plan->group_count; i++) {
        const plan_group_t *group = &plan->groups[i];
        double own = connections_of(plan, group, group == resized ? users : group->users);
        if (group->delay == 0 && !group->staged &&
            graph_dependencies(plan->group_graph, i).count == 0)
            together[group->phase] += own;
        most = fmax(most, fmax(own, together[group->phase]));
    }
    return most;
}

static bool check_descriptors(double connections, const registry_t *registry, GError **error)
{
    const GPtrArray *workers = registry_workers(registry);
    double available = (double)MAX(registry_available(registry), 1);
    int64_t needed = (int64_t)ceil(connections / available) + RESERVED_DESCRIPTORS;
    for (guint i = 0; i < workers->len; i++) {
        const worker_entry_t *worker = workers->pdata[i];
        int64_t limit = worker->health.descriptor_limit;
        if (worker_is_available(worker) && limit > 0 && needed > limit)
            return error_set(
                error,
                "each worker needs about %s file descriptors for these users, but %s "
                "may open only %s; raise its limit (ulimit -Hn), add workers, or share "
                "connections with http = { connections = N }",
                units_count(needed).text, worker->id, units_count(limit).text);
    }
    return true;
}

static bool check_rows(const plan_t *plan, int64_t users, GError **error)
{
    for (size_t i = 0; i < plan->data_count; i++) {
        const plan_data_t *data = &plan->data[i];
        size_t rows = table_row_count(data->table);
        if (data->mode == DATA_PER_USER && users > (int64_t)rows)
            return error_set(error, "%s: %s has %zu rows, too few for %s users in per_user mode",
                             data->where, data->path, rows, units_count(users).text);
    }
    return true;
}

bool preflight_check(const plan_t *plan, const plan_group_t *resized, int64_t users,
                     const registry_t *registry, GError **error)
{
    return (!resized || check_rows(plan, users, error)) &&
           check_descriptors(most_connections(plan, resized, users), registry, error);
}
