#include "master/results/run_info.h"

#include <math.h>

#include "master/summary/values.h"

/* A URL without its user, password and query; any other text as it is. */
static json_t *without_credentials(const char *text)
{
    const char *scheme_end = text ? strstr(text, "://") : NULL;
    if (!scheme_end)
        return value_text_or_null(text);
    const char *host = scheme_end + strlen("://");
    g_autoptr(GString) shown = g_string_new_len(text, host - text);
    const char *at_sign = memrchr(host, '@', strcspn(host, "/?#"));
    host = at_sign ? at_sign + 1 : host;
    g_string_append_len(shown, host, (gssize)strcspn(host, "?#"));
    return value_text_or_null(shown->str);
}

static json_t *integer_or_null(int64_t number)
{
    return number >= 0 ? json_integer(number) : json_null();
}

static json_t *words_json(const GPtrArray *words, const char *cut_at)
{
    json_t *list = json_array();
    for (size_t i = 0; i < words->len; i++) {
        const char *word = words->pdata[i];
        json_array_append_new(list, value_label((view_t){word, strcspn(word, cut_at)}));
    }
    return list;
}

static json_t *settings_json(const settings_t *settings)
{
    const option_t *engine = option_find(settings_options, "engine");
    json_t *json = json_object();
    value_set(json, "host", without_credentials(settings->host));
    value_set(json, "group", value_text_or_null(settings->group));
    value_set(json, "users", integer_or_null(settings->users));
    value_set_number(json, "spawn_rate", settings->spawn_rate >= 0 ? settings->spawn_rate : NAN);
    value_set(json, "ramp_up_s", value_seconds_or_null(settings->ramp_up));
    value_set(json, "run_time_s", value_seconds_or_null(settings->run_time));
    value_set(json, "iterations", integer_or_null(settings->iterations));
    value_set_number(json, "rate", settings->rate >= 0 ? settings->rate : NAN);
    value_set(json, "warm_up_s", value_seconds_or_null(settings->warm_up));
    value_set(json, "stop_timeout_s", value_seconds_or_null(settings->stop_timeout));
    value_set(json, "timeout_s", value_seconds_or_null(settings->timeout));
    value_set(json, "engine", json_string(engine->choices[settings->engine]));
    value_set(json, "max_names", integer_or_null(settings->max_names));
    value_set(json, "allow_lost_workers", integer_or_null(settings->allow_lost_workers));
    value_set(json, "tags", words_json(settings->tags, ""));
    value_set(json, "exclude_tags", words_json(settings->exclude_tags, ""));
    value_set(json, "env_names", words_json(settings->env, "="));
    return json;
}

static json_t *labels_json(const GPtrArray *labels)
{
    json_t *json = json_object();
    for (size_t i = 0; i < labels->len; i++) {
        g_auto(GStrv) parts = g_strsplit(labels->pdata[i], "=", 2);
        value_set(json, parts[0], value_text_or_null(parts[1]));
    }
    return json;
}

static json_t *planned_iterations(const plan_t *plan)
{
    double total = 0;
    for (size_t i = 0; i < plan->group_count; i++) {
        const plan_group_t *group = &plan->groups[i];
        double by_loops = (double)group->loops * (double)group->users;
        double by_total = (double)group->iterations;
        total += fmin(by_loops > 0 ? by_loops : INFINITY, by_total > 0 ? by_total : INFINITY);
    }
    return total < (double)INT64_MAX ? json_integer((json_int_t)total) : json_null();
}

static bool has_open_group(const plan_t *plan)
{
    for (size_t i = 0; i < plan->group_count; i++)
        if (plan->groups[i].open)
            return true;
    return false;
}

void run_info_describe(const results_config_t *config, usec_t planned_duration, json_t *summary)
{
    value_set(summary, "scenario",
              json_pack("{soso}", "name", without_credentials(config->scenario_name), "hash",
                        value_text_or_null(config->scenario_hash)));
    value_set(summary, "run_id", json_integer(config->run_id));
    value_set(summary, "labels", labels_json(config->settings->labels));
    value_set(summary, "seed", integer_or_null(config->settings->seed));
    value_set(summary, "started_at", value_utc(config->started_utc));
    value_set(summary, "planned_duration_s", value_seconds_or_null(planned_duration));
    value_set(summary, "planned_iterations", planned_iterations(config->plan));
    value_set(summary, "open_model", json_boolean(has_open_group(config->plan)));
    value_set(summary, "settings", settings_json(config->settings));
}
