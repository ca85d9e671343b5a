/* throng.monitor and --monitor, and the thresholds that are about them. */
#include "common/scenario/loader.h"
#include "common/stats/label.h"

#define LABEL_CHARACTERS G_CSET_a_2_z G_CSET_A_2_Z G_CSET_DIGITS "_"

enum { MAX_LABELS = 32 };

static monitor_endpoint_t *endpoint_at(const drafts_t *drafts, size_t index)
{
    return &g_array_index(drafts->endpoints, monitor_endpoint_t, index);
}

static bool has_source(const drafts_t *drafts, const char *source)
{
    for (size_t i = 0; i < drafts->endpoints->len; i++)
        if (g_str_equal(endpoint_at(drafts, i)->source, source))
            return true;
    return false;
}

/* A URL is scraped once, however many monitors have it. */
static bool find_endpoint(drafts_t *drafts, const char *url, size_t *index, GError **error)
{
    monitor_endpoint_t endpoint;
    if (!monitor_endpoint_init(&endpoint, url, error))
        return false;
    for (*index = 0; *index < drafts->endpoints->len; ++*index)
        if (g_str_equal(endpoint_at(drafts, *index)->url, endpoint.url))
            break;
    if (*index < drafts->endpoints->len || *index == MONITOR_MAX_ENDPOINTS) {
        monitor_endpoint_clear(&endpoint);
        return *index < MONITOR_MAX_ENDPOINTS ||
               error_set(error, "one endpoint too many; the limit is %d", MONITOR_MAX_ENDPOINTS);
    }
    /* URLs may differ only in what is not shown. */
    g_autofree char *address = g_strdup(endpoint.source);
    for (int number = 2; has_source(drafts, endpoint.source); number++) {
        g_free(endpoint.source);
        endpoint.source = g_strdup_printf("%s#%d", address, number);
    }
    g_array_append_val(drafts->endpoints, endpoint);
    return true;
}

static bool has_monitor(const drafts_t *drafts, const monitor_t *wanted)
{
    for (size_t i = 0; i < drafts->monitors->len; i++) {
        const monitor_t *monitor = &g_array_index(drafts->monitors, monitor_t, i);
        if (monitor->endpoint == wanted->endpoint && g_str_equal(monitor->name, wanted->name))
            return true;
    }
    return false;
}

static void add_recognised(drafts_t *drafts, size_t endpoint)
{
    for (monitor_kind_t kind = 0; kind < MONITOR_NAMED; kind++) {
        monitor_t monitor = monitor_recognised(kind, endpoint);
        if (has_monitor(drafts, &monitor))
            monitor_clear(&monitor);
        else
            g_array_append_val(drafts->monitors, monitor);
    }
}

static void name_endpoint(drafts_t *drafts, const fields_t *fields, size_t index)
{
    g_autofree char *name = fields_has(fields, "name") ? fields_name(fields, NULL) : NULL;
    g_autofree char *source = name ? label_new(view_of(name)) : NULL;
    monitor_endpoint_t *endpoint = endpoint_at(drafts, index);
    if (!source || g_str_equal(source, endpoint->source))
        return;
    if (has_source(drafts, source))
        fields_fail(fields, "another endpoint is already named \"%s\"", source);
    g_free(endpoint->source);
    endpoint->source = g_steal_pointer(&source);
}

static bool is_made_of(const char *name, const char *characters)
{
    return *name && !g_ascii_isdigit(*name) && !name[strspn(name, characters)];
}

static char **read_labels(const fields_t *fields)
{
    lua_State *lua = fields->lua;
    g_autoptr(GStrvBuilder) labels = g_strv_builder_new();
    int top = lua_gettop(lua), count = 0;
    bool given = fields_push(fields, "labels");
    if (given && !lua_istable(lua, -1))
        fields_reject(fields, "labels", "a table such as { mode = \"idle\" }");
    for (lua_pushnil(lua); given && fields_ok(fields) && lua_next(lua, -2); lua_pop(lua, 1)) {
        const char *name = lua_type(lua, -2) == LUA_TSTRING ? lua_tostring(lua, -2) : "";
        if (!is_made_of(name, LABEL_CHARACTERS))
            fields_fail(fields,
                        "labels needs the names of labels as keys, as in { mode = \"idle\" }");
        else if (!lua_isstring(lua, -1))
            fields_reject(fields, name, "a string");
        else if (++count > MAX_LABELS)
            fields_fail(fields, "too many labels; the limit is %d", MAX_LABELS);
        else
            g_strv_builder_add_many(labels, name, lua_tostring(lua, -1), NULL);
    }
    lua_settop(lua, top);
    return g_strv_builder_end(labels);
}

static size_t count_named(const drafts_t *drafts)
{
    size_t count = 0;
    for (size_t i = 0; i < drafts->monitors->len; i++)
        count += g_array_index(drafts->monitors, monitor_t, i).kind == MONITOR_NAMED;
    return count;
}

static void add_named(drafts_t *drafts, const fields_t *fields, size_t endpoint, const char *metric)
{
    if (!is_made_of(metric, LABEL_CHARACTERS ":"))
        fields_fail(fields, "metric must be a bare name such as \"queue_length\"; its labels go in "
                            "labels = { ... }");
    g_autofree char *name = fields_name(fields, metric);
    if (!name)
        return;
    bool rate = fields_boolean(fields, "rate", g_str_has_suffix(metric, "_total"));
    monitor_t monitor = {.name = label_new(view_of(name)),
                         .endpoint = endpoint,
                         .kind = MONITOR_NAMED,
                         .unit = monitor_unit_of(metric, rate),
                         .rate = rate,
                         .metric = g_strdup(metric),
                         .labels = read_labels(fields)};
    if (has_monitor(drafts, &monitor))
        fields_fail(fields, "%s already has a monitor \"%s\"; give this one another name",
                    endpoint_at(drafts, endpoint)->source, monitor.name);
    if (count_named(drafts) == MONITOR_MAX_NAMED)
        fields_fail(fields, "one metric too many; the limit is %d", MONITOR_MAX_NAMED);
    g_array_append_val(drafts->monitors, monitor);
}

void monitors_declare(scenario_t *self, const fields_t *call)
{
    static const char *const keys[] = {"url", "name", "metric", "labels", "rate", "insecure", NULL};
    fields_t fields = fields_inside(call, "throng.monitor");
    fields_allow(&fields, keys, 0);
    g_autofree char *url = fields_text(&fields, "url");
    g_autofree char *metric = fields_text(&fields, "metric");
    g_autoptr(GError) error = NULL;
    size_t endpoint = 0;
    if (!url)
        fields_fail(&fields, "url is missing, as in url = \"http://127.0.0.1:9100/metrics\"");
    else if (!find_endpoint(self->drafts, url, &endpoint, &error))
        fields_fail(&fields, "%s", error->message);
    if (!metric && (fields_has(&fields, "labels") || fields_has(&fields, "rate")))
        fields_fail(&fields, "labels and rate are about a metric, which is missing");
    if (!fields_ok(&fields))
        return;
    endpoint_at(self->drafts, endpoint)->insecure |= fields_boolean(&fields, "insecure", false);
    if (metric) {
        add_named(self->drafts, &fields, endpoint, metric);
    } else {
        name_endpoint(self->drafts, &fields, endpoint);
        add_recognised(self->drafts, endpoint);
    }
    lua_pushnil(call->lua);
}

static int compare_endpoints(const void *first, const void *second)
{
    return (int)((const monitor_t *)first)->endpoint - (int)((const monitor_t *)second)->endpoint;
}

bool monitors_build(scenario_t *self, GError **error)
{
    drafts_t *drafts = self->drafts;
    for (size_t i = 0, endpoint; i < self->settings->monitors->len; i++) {
        if (!find_endpoint(drafts, self->settings->monitors->pdata[i], &endpoint, error)) {
            g_prefix_error(error, "--monitor: ");
            return false;
        }
        add_recognised(drafts, endpoint);
    }
    plan_t *plan = &self->plan;
    g_array_sort(drafts->monitors, compare_endpoints);
    plan->endpoints = g_array_steal(drafts->endpoints, &plan->endpoint_count);
    plan->monitors = g_array_steal(drafts->monitors, &plan->monitor_count);
    for (size_t i = plan->monitor_count; i-- > 0;) {
        plan->endpoints[plan->monitors[i].endpoint].first_monitor = i;
        plan->endpoints[plan->monitors[i].endpoint].monitor_count++;
    }
    return true;
}

static char *full_name(const plan_t *plan, const monitor_t *monitor)
{
    return g_strconcat(monitor->name, "@", plan->endpoints[monitor->endpoint].source, NULL);
}

static bool check_unit(const threshold_t *threshold, const monitor_t *monitor, GError **error)
{
    static const char *const expected[] = {
        [MONITOR_LEVEL] = "a plain number, so leave out the unit",
        [MONITOR_RATIO] = "a share, so write a limit such as 80%",
        [MONITOR_BYTES] = "a size, so write a limit such as 2GB",
        [MONITOR_BYTES_PER_S] = "a rate of bytes, so write a limit such as 10MB/s",
        [MONITOR_PER_S] = "a rate, so write a limit such as 5/s",
    };
    if (threshold->measure != MEASURE_MEAN && threshold->measure != MEASURE_MAX)
        return error_set(error, "the monitor \"%s\" has only mean and max", monitor->name);
    /* Whoever writes 80 for 80% would pass any run. */
    bool plain = threshold->has_no_unit && threshold->unit == MONITOR_LEVEL &&
                 (monitor->unit != MONITOR_RATIO || threshold->limit < 1);
    bool wants_share = monitor->kind == MONITOR_MEMORY && threshold->unit == MONITOR_RATIO;
    return plain ||
           (threshold->has_no_unit && threshold->unit == monitor->unit &&
            monitor->unit != MONITOR_LEVEL) ||
           error_set(error, "the monitor \"%s\" is %s%s", monitor->name, expected[monitor->unit],
                     wants_share ? ", or use metric=memory_share" : "");
}

static bool refuse_unknown(const plan_t *plan, const char *name, GError **error)
{
    if (plan->monitor_count == 0)
        return error_set(error, "this unit is for a monitor, and there is none; add --monitor URL");
    g_autoptr(GStrvBuilder) names = g_strv_builder_new();
    for (size_t i = 0; i < plan->monitor_count; i++) {
        g_autofree char *full = full_name(plan, &plan->monitors[i]);
        g_strv_builder_add_many(names, plan->monitors[i].name, full, NULL);
    }
    g_auto(GStrv) known = g_strv_builder_end(names);
    g_autofree char *suggestion = fields_suggest(name, (const char **)known);
    return error_set(error, "unknown monitor \"%s\"%s", name, suggestion);
}

/* Adding --monitor must not take a threshold from the scenario's own "memory" or "disk". */
static bool is_of_own_metric(const scenario_t *self, const threshold_t *threshold)
{
    const char *name = threshold->filter.names[SCOPE_METRIC];
    return threshold->unit == MONITOR_LEVEL &&
           (module_has_metric(self, name) ||
            (!threshold->has_no_unit && monitor_name_is_recognised(name)));
}

bool monitors_bind(const scenario_t *self, const threshold_t *threshold, GArray *bound,
                   GError **error)
{
    const plan_t *plan = &self->plan;
    const char *name = threshold->filter.names[SCOPE_METRIC];
    g_autoptr(GPtrArray) found = g_ptr_array_new();
    size_t candidates = name && !is_of_own_metric(self, threshold) ? plan->monitor_count : 0;
    for (monitor_t *monitor = plan->monitors; candidates-- > 0; monitor++) {
        g_autofree char *full = full_name(plan, monitor);
        if (!g_str_equal(name, monitor->name) && !g_str_equal(name, full))
            continue;
        if (!check_unit(threshold, monitor, error))
            return false;
        g_ptr_array_add(found, monitor);
    }
    if (found->len == 0 && threshold->unit != MONITOR_LEVEL)
        return refuse_unknown(plan, name, error);
    for (guint i = 0; i < MAX(found->len, 1); i++) {
        threshold_t copy = threshold_copy(threshold);
        copy.filter.monitor = found->len > 0 ? found->pdata[i] : NULL;
        if (found->len > 1) {
            g_autofree char *full = full_name(plan, copy.filter.monitor);
            filter_set(&copy.filter, SCOPE_METRIC, full);
        }
        g_array_append_val(bound, copy);
    }
    return true;
}
