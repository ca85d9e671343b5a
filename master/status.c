#include "master/status.h"

#include <math.h>

#include "common/base/redact/redact.h"
#include "common/base/text.h"
#include "master/summary/values.h"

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
                           const char *state_name, double hatch_rate)
{
    const member_t *member = context ? members_find(&context->members, worker) : NULL;
    const health_t *health = &worker->health;
    bool working = member && member->state == MEMBER_WORKING;
    bool overloaded = health_is_overloaded(health) && !worker->lost;
    json_t *json =
        json_pack("{ss ss}", "id", worker->id, "state", state_of(worker, member, state_name));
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

json_t *status_json(const registry_t *registry, const run_t *run, usec_t now)
{
    const run_context_t *context = run ? run_context(run) : NULL;
    const char *state = run ? run_state_name(run, now) : "ready";
    size_t working = context ? members_count(&context->members, MEMBER_WORKING) : 0;
    double hatch_rate = working > 0 ? run_spawn_rate(run) / (double)working : 0;

    if (context)
        redact_use_env(context->settings->env);
    json_t *status = json_pack("{ss}", "state", state), *list = json_array();
    set_users(status, context, NULL);
    const GPtrArray *workers = registry_workers(registry);
    for (guint i = 0; i < workers->len; i++)
        json_array_append_new(list, worker_json(workers->pdata[i], context, state, hatch_rate));
    json_object_set_new(status, "workers", list);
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
