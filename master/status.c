#include "master/status.h"

#include <math.h>

#include "common/base/redact/redact.h"
#include "common/base/text.h"
#include "master/summary/read.h"
#include "master/summary/values.h"
#include "proto/transport/node_id.h"

static json_t *rounded(double value)
{
    return json_real(round(value * 1000) / 1000);
}

/* Sets "users" and "classes": the member's, or with NULL the cluster's. */
static void set_users(json_t *object, const run_context_t *context, const member_t *member)
{
    json_t *classes = json_object();
    int64_t users = 0;
    for (size_t i = 0; context && i < context->plan->class_count; i++) {
        int64_t count = member ? user_counts_of_member(context->user_counts, member->number, i)
                               : user_counts_of_class(context->user_counts, i);
        g_autofree char *name = text_printable(view_of(context->plan->classes[i].name));
        json_object_set_new(classes, name, json_integer(count));
        users += count;
    }
    json_object_set_new(object, "users", json_integer(users));
    json_object_set_new(object, "classes", classes);
}

static const char *state_of(const worker_entry_t *worker, const member_t *member,
                            const char *state_name)
{
    if (worker->lost)
        return "lost";
    if (worker->leaving)
        return "stopping";
    if (!member || member->state == MEMBER_GONE)
        return "ready";
    return member->state == MEMBER_PREPARING ? "hatching" : state_name;
}

static json_t *worker_json(const worker_entry_t *worker, const run_context_t *context,
                           const char *state_name, double hatch_rate, usec_t now)
{
    const member_t *member = context ? members_find(&context->members, worker) : NULL;
    const health_t *health = &worker->health;
    bool working = member && member->state == MEMBER_WORKING;
    bool overloaded = health_is_overloaded(health) && !worker->lost;
    g_autofree char *host = node_id_host(worker->id);
    json_t *json = json_pack("{ss ss ss so}", "id", worker->id, "host", host, "state",
                             state_of(worker, member, state_name), "silent_s",
                             rounded(clock_seconds(MAX(now - worker->heard_at, 0))));
    set_users(json, member ? context : NULL, member);
    json_object_update_new(
        json, json_pack("{so so so sI sI sI sb}", "hatch_rate", rounded(working ? hatch_rate : 0),
                        "cpu_percent", rounded(health->cpu_percent), "loop_lag_ms",
                        rounded((double)health->loop_lag / MILLISECOND), "memory_bytes",
                        (json_int_t)health->memory_bytes, "descriptors",
                        (json_int_t)health->descriptors, "descriptor_limit",
                        (json_int_t)health->descriptor_limit, "overloaded", overloaded));
    return json;
}

static void add_to(json_t *object, const char *key, int64_t count)
{
    json_object_set_new(object, key, json_integer(summary_count(object, key) + count));
}

/* A lost worker's last readings say nothing of its host now. */
static void add_to_host(json_t *host, const json_t *worker)
{
    static const char *const highest[] = {"cpu_percent", "loop_lag_ms", "memory_bytes",
                                          "descriptors", "silent_s"};
    bool lost = g_str_equal(summary_text(worker, "state"), "lost");
    bool first = summary_count(host, "workers") == summary_count(host, "lost");
    add_to(host, "workers", 1);
    add_to(host, "lost", lost);
    if (lost && !first)
        return;
    if (first || g_str_equal(summary_text(host, "state"), "ready"))
        json_object_set(host, "state", json_object_get(worker, "state"));
    add_to(host, "users", summary_count(worker, "users"));
    const char *name;
    json_t *count;
    json_object_foreach(json_object_get(worker, "classes"), name, count)
        add_to(json_object_get(host, "classes"), name, json_integer_value(count));
    for (size_t i = 0; i < G_N_ELEMENTS(highest); i++) {
        if (first || summary_number(worker, highest[i]) > summary_number(host, highest[i]))
            json_object_set(host, highest[i], json_object_get(worker, highest[i]));
    }
    if (summary_flag(worker, "overloaded"))
        json_object_set_new(host, "overloaded", json_true());
}

static gboolean append_host(void *name, void *host, void *hosts)
{
    (void)name;
    return json_array_append_new(hosts, host) != 0;
}

/* `measured` is the summary's hosts, or NULL. */
static json_t *hosts_json(const json_t *workers, const json_t *measured)
{
    g_autoptr(GTree) by_name = g_tree_new_with_data(node_id_compare_hosts, NULL);
    for (size_t i = 0; i < json_array_size(workers); i++) {
        const json_t *worker = json_array_get(workers, i);
        const char *name = summary_text(worker, "host");
        json_t *host = g_tree_lookup(by_name, name);
        if (!host) {
            host = json_pack("{ss s{} sb sn sb}", "name", name, "classes", "overloaded", false,
                             "p95_ms", "slow", false);
            g_tree_insert(by_name, (char *)name, host);
        }
        add_to_host(host, worker);
    }
    for (size_t i = 0; i < json_array_size(measured); i++) {
        const json_t *figures = json_array_get(measured, i);
        json_t *host = g_tree_lookup(by_name, summary_text(figures, "name"));
        json_object_set(host, "p95_ms",
                        json_object_get(json_object_get(figures, "latency_ms"), "p95"));
        json_object_set(host, "slow", json_object_get(figures, "slow"));
    }
    json_t *hosts = json_array();
    g_tree_foreach(by_name, append_host, hosts);
    return hosts;
}

json_t *status_json(const registry_t *registry, const run_t *run, const char *state, usec_t now)
{
    const run_context_t *context = run ? run_context(run) : NULL;
    size_t working = context ? members_count(&context->members, MEMBER_WORKING) : 0;
    double hatch_rate = working > 0 ? run_spawn_rate(run) / (double)working : 0;

    if (context)
        redact_use_env(context->settings->env);
    json_t *status = json_pack("{ss}", "state", state), *list = json_array();
    set_users(status, context, NULL);
    const GPtrArray *workers = registry_workers(registry);
    for (guint i = 0; i < workers->len; i++)
        json_array_append_new(list,
                              worker_json(workers->pdata[i], context, state, hatch_rate, now));
    json_object_set_new(status, "workers", list);
    json_auto_t *measured = run ? run_hosts(run) : NULL;
    json_object_set_new(status, "hosts", hosts_json(list, measured));
    return status;
}

static json_t *number_if_set(double value, bool set)
{
    return set ? json_real(value) : json_null();
}

json_t *status_defaults(const settings_t *settings)
{
    /* A host with credentials in it is not shown, and a start that gives none still uses it. */
    bool showable = settings->host && !strchr(settings->host, '@');
    return json_pack(
        "{so? so so so}", "host", showable ? value_text_or_null(settings->host) : NULL, "users",
        settings->users == SETTING_UNSET ? json_null() : json_integer(settings->users),
        "spawn_rate", number_if_set(settings->spawn_rate, settings->spawn_rate != SETTING_UNSET),
        "run_time_s",
        number_if_set(clock_seconds(settings->run_time), settings->run_time != SETTING_UNSET));
}

static json_t *group_json(const plan_group_t *group)
{
    return json_pack("{so sb}", "name", value_text_or_null(group->name), "open_model", group->open);
}

json_t *status_groups(const plan_t *plan)
{
    json_t *groups = json_array();
    for (size_t i = 0; i < plan->group_count; i++) {
        if (plan->groups[i].phase == PHASE_MAIN)
            json_array_append_new(groups, group_json(&plan->groups[i]));
    }
    return groups;
}

/* The main groups that a start can change just now, each with its users or its rate. */
static json_t *running_groups(const run_t *run, usec_t now)
{
    const plan_t *plan = run_context(run)->plan;
    usec_t elapsed = MAX(run_elapsed(run, now), 0);
    json_t *groups = json_array();
    for (size_t i = 0; i < plan->group_count; i++) {
        const plan_group_t *planned = &plan->groups[i];
        const group_t *group = schedule_group(run_schedule(run), (int64_t)i);
        if (planned->phase != PHASE_MAIN || !group || group_is_stopping(group))
            continue;
        json_t *json = group_json(planned);
        value_set(json, "load",
                  planned->open ? rounded(group_intended(group, elapsed, elapsed + SECOND))
                                : json_integer(group_planned_users(group)));
        json_array_append_new(groups, json);
    }
    return groups;
}

json_t *status_options(const settings_t *settings, const settings_t *defaults)
{
    static const char *const shown_options[] = {"host",  "group",     "users", "spawn-rate",
                                                "rate",  "run-time",  "find",  "max",
                                                "trial", "threshold", "label", NULL};
    json_t *options = json_object();
    for (guint i = 0; i < settings->given->len; i++) {
        const char *entry = settings->given->pdata[i];
        g_auto(GStrv) parts = g_strsplit(entry, "=", 2);
        if (!g_strv_contains(shown_options, parts[0]) ||
            (defaults &&
             g_ptr_array_find_with_equal_func(defaults->given, entry, g_str_equal, NULL)))
            continue;
        g_autofree char *shown = text_printable(view_of(parts[1]));
        bool secret =
            !g_str_equal(shown, parts[1]) || (g_str_equal(parts[0], "host") && strchr(shown, '@'));
        const char *name = g_strdelimit(parts[0], "-", '_');
        if (!json_object_get(options, name))
            value_set(options, name, json_array());
        json_array_append_new(json_object_get(options, name),
                              secret ? json_null() : json_string(shown));
    }
    return options;
}

static const char *phase_of(const run_t *run)
{
    const schedule_t *schedule = run_schedule(run);
    if (run_state(run) != RUN_GOING)
        return run_state(run) == RUN_OVER ? "over" : "ending";
    if (schedule_is_tearing_down(schedule))
        return "teardown";
    if (schedule_is_stopping(schedule))
        return "ending";
    return schedule_main_start(schedule) == NEVER ? "setup" : "main";
}

json_t *status_run(const run_t *run, const settings_t *defaults, usec_t now)
{
    const run_context_t *context = run_context(run);
    redact_use_env(context->settings->env);
    return json_pack("{sI ss so so}", "id", (json_int_t)context->members.run, "phase",
                     phase_of(run), "options", status_options(context->settings, defaults),
                     "groups",
                     run_state(run) == RUN_GOING ? running_groups(run, now) : json_array());
}
