#include "common/plan/plan.h"

enum { NAMES_LISTED = 10 };

const char *const plan_tls_version_names[] = {"1.0", "1.1", "1.2", "1.3", NULL};
const char *const plan_phase_names[] = {"setup", "main", "teardown", NULL};
const char *const plan_on_error_names[] = {"continue",  "next_iteration", "stop_user",
                                           "stop_test", "stop_test_now",  NULL};
const char *const plan_data_mode_names[] = {"cycle", "random", "per_user", "once", NULL};

static void http_clear(plan_http_t *http)
{
    g_free(http->proxy);
    g_free(http->ciphers);
    g_bytes_unref(http->ca);
    for (size_t i = 0; i < http->identity_count; i++) {
        g_bytes_unref(http->identities[i].certificate);
        g_bytes_unref(http->identities[i].key);
    }
    g_free(http->identities);
    g_clear_pointer(&http->resolve, g_hash_table_unref);
    g_strfreev(http->source_addresses);
}

void plan_class_clear(plan_class_t *self)
{
    g_free(self->name);
    g_free(self->where);
    g_free(self->host);
    for (size_t i = 0; i < self->task_count; i++)
        g_free(self->tasks[i].name);
    g_free(self->tasks);
    for (size_t i = 0; i < self->step_count; i++) {
        g_free(self->steps[i].name);
        g_free(self->steps[i].where);
    }
    g_free(self->steps);
    if (self->step_graph)
        graph_destroy(&self->step_graph);
    g_free(self->step_order);
    http_clear(&self->http);
    *self = (plan_class_t){0};
}

void plan_group_clear(plan_group_t *self)
{
    g_free(self->name);
    g_free(self->where);
    g_free(self->classes);
    curve_clear(&self->curve);
    *self = (plan_group_t){0};
}

void plan_data_clear(plan_data_t *self)
{
    g_free(self->path);
    g_free(self->where);
    if (self->table)
        table_destroy(&self->table);
    *self = (plan_data_t){0};
}

void plan_clear(plan_t *self)
{
    for (size_t i = 0; i < self->class_count; i++)
        plan_class_clear(&self->classes[i]);
    for (size_t i = 0; i < self->group_count; i++)
        plan_group_clear(&self->groups[i]);
    for (size_t i = 0; i < self->data_count; i++)
        plan_data_clear(&self->data[i]);
    for (size_t i = 0; i < self->threshold_count; i++)
        threshold_clear(&self->thresholds[i]);
    for (size_t i = 0; i < self->endpoint_count; i++)
        monitor_endpoint_clear(&self->endpoints[i]);
    for (size_t i = 0; i < self->monitor_count; i++)
        monitor_clear(&self->monitors[i]);
    if (self->group_graph)
        graph_destroy(&self->group_graph);
    g_free(self->endpoints);
    g_free(self->monitors);
    g_free(self->classes);
    g_free(self->groups);
    g_free(self->data);
    g_free(self->thresholds);
    *self = (plan_t){0};
}

class_mix_t *plan_group_mix(const plan_t *self, const plan_group_t *group)
{
    g_autofree class_mix_share_t *shares = g_new(class_mix_share_t, group->class_count);
    for (size_t i = 0; i < group->class_count; i++)
        shares[i] = self->classes[group->classes[i]].share;
    return class_mix_new(shares, group->class_count);
}

static char *list_main_groups(const plan_t *self)
{
    GString *names = g_string_new(NULL);
    for (size_t i = 0, listed = 0; i < self->group_count && listed <= NAMES_LISTED; i++)
        if (self->groups[i].phase == PHASE_MAIN)
            g_string_append_printf(names, "%s%s", names->len ? ", " : "",
                                   listed++ < NAMES_LISTED ? self->groups[i].name : "...");
    return g_string_free(names, FALSE);
}

const plan_group_t *plan_target_group(const plan_t *self, const char *name, GError **error)
{
    const plan_group_t *found = NULL;
    size_t matches = 0;
    for (size_t i = 0; i < self->group_count; i++) {
        const plan_group_t *group = &self->groups[i];
        if (group->phase == PHASE_MAIN && (!name || g_str_equal(name, group->name))) {
            found = group;
            matches++;
        }
    }
    if (matches == 1)
        return found;
    g_autofree char *names = list_main_groups(self);
    if (name)
        error_set(error, "--group: the main phase has no group \"%s\"; it has %s", name, names);
    else
        error_set(error,
                  "the scenario has several groups (%s): say with --group NAME which one "
                  "the load options are for",
                  names);
    return NULL;
}

static usec_t group_end(const plan_group_t *group, usec_t start)
{
    return MIN(start + group->delay + group->duration, NEVER);
}

usec_t *plan_group_starts(const plan_t *self)
{
    usec_t *starts = g_new0(usec_t, self->group_count);
    g_autofree uint32_t *order = graph_order(self->group_graph, NULL);
    for (size_t i = 0; i < self->group_count; i++) {
        usec_t end = group_end(&self->groups[order[i]], starts[order[i]]);
        graph_nodes_t next = graph_dependents(self->group_graph, order[i]);
        for (size_t j = 0; j < next.count; j++)
            starts[next.nodes[j]] = MAX(starts[next.nodes[j]], end);
    }
    return starts;
}

usec_t plan_phase_duration(const plan_t *self, plan_phase_t phase)
{
    g_autofree usec_t *starts = plan_group_starts(self);
    usec_t end = 0;
    for (size_t i = 0; i < self->group_count; i++)
        if (self->groups[i].phase == phase)
            end = MAX(end, group_end(&self->groups[i], starts[i]));
    return phase == PHASE_MAIN ? MIN(end, self->run_time) : end;
}

usec_t plan_duration(const plan_t *self)
{
    usec_t total = 0;
    for (plan_phase_t phase = PHASE_SETUP; phase <= PHASE_TEARDOWN; phase++)
        total += plan_phase_duration(self, phase);
    return MIN(total, NEVER);
}

/* Counts the ids that a phase needs if each group takes over those of the groups just before it.
 * Any such handover gives an upper bound, and so does the same one with time reversed. Forwards it
 * is exact where groups only join, backwards where they only fork. */
static int64_t count_ids(const plan_t *self, const uint32_t *order, plan_phase_t phase,
                         bool backwards)
{
    const graph_t *graph = self->group_graph;
    g_autofree int64_t *spare = g_new0(int64_t, self->group_count);
    g_autofree size_t *heirs_served = g_new0(size_t, self->group_count);
    int64_t ids = 0;
    for (size_t i = 0; i < self->group_count; i++) {
        uint32_t node = order[backwards ? self->group_count - 1 - i : i];
        int64_t needed = self->groups[node].phase == phase ? self->groups[node].users : 0;
        graph_nodes_t givers = (backwards ? graph_dependents : graph_dependencies)(graph, node);
        for (size_t j = 0; j < givers.count; j++) {
            uint32_t giver = givers.nodes[j];
            size_t heirs = (backwards ? graph_dependencies : graph_dependents)(graph, giver).count;
            bool last = ++heirs_served[giver] == heirs;
            int64_t taken = last ? spare[giver] : CLAMP(needed - spare[node], 0, spare[giver]);
            spare[giver] -= taken;
            spare[node] += taken;
        }
        ids += MAX(needed - spare[node], 0);
        spare[node] = MAX(spare[node], needed);
    }
    return ids;
}

int64_t plan_most_users(const plan_t *self)
{
    g_autofree uint32_t *order = graph_order(self->group_graph, NULL);
    int64_t most = 0;
    for (plan_phase_t phase = PHASE_SETUP; phase <= PHASE_TEARDOWN; phase++) {
        int64_t forwards = count_ids(self, order, phase, false);
        int64_t backwards = count_ids(self, order, phase, true);
        most = MAX(most, MIN(forwards, backwards));
    }
    return most;
}

bool plan_group_ends(const plan_group_t *group)
{
    return group->duration != NEVER || group->loops > 0 || group->iterations > 0 ||
           group->shape != PLAN_NO_FUNCTION || group->searched;
}

bool plan_ends(const plan_t *self)
{
    for (size_t i = 0; i < self->group_count && self->run_time == NEVER; i++)
        if (!plan_group_ends(&self->groups[i]))
            return false;
    return true;
}

static bool takes_key(const filter_t *filter, scope_t scope, const view_t *texts)
{
    if (scope == SCOPE_REQUEST)
        return filter_takes_request(filter, texts[1], texts[0]);
    if (scope == SCOPE_STREAM)
        return filter_takes_stream(filter, texts[1], texts[0]);
    return filter_takes(filter, scope, texts[0]);
}

bool plan_covers(const plan_t *self, scope_t scope, const name_table_key_t *key)
{
    for (size_t i = 0; i < self->threshold_count; i++) {
        const filter_t *filter = &self->thresholds[i].filter;
        if (filter->names[scope] && takes_key(filter, scope, key->texts))
            return true;
    }
    return false;
}

static bool is_covered(const void *plan, int scope, const name_table_key_t *key)
{
    return plan_covers(plan, (scope_t)scope, key);
}

void plan_spare_names(const plan_t *self, scope_t scope, name_table_t *table)
{
    name_table_spare(table, (name_table_spares_t){is_covered, self, (int)scope});
}
