#include "master/summary/schema.h"

#include "master/summary/read.h"

typedef enum { COUNT, NUMBER, TEXT, FLAG, OBJECT, BUCKET } shape_t;

enum { REQUIRED = 1, LIST = 2 };

/* A table ends with a row whose keys are NULL. What is not required may be missing or null. */
typedef struct rule {
    const char *keys; /* separated by spaces */
    shape_t shape;
    int flags;
    const struct rule *members;
} rule_t;

static const rule_t block[] = {
    {"time_s width_s", NUMBER, REQUIRED, NULL},
    {"count failures", COUNT, REQUIRED, NULL},
    {"histogram", BUCKET, LIST | REQUIRED, NULL},
    {0},
};

static const rule_t short_latency[] = {{"p50 p95 p99 max", NUMBER, REQUIRED, NULL}, {0}};

static const rule_t latency[] = {
    {"blocks", OBJECT, LIST, block},
    {"min mean p50 p90 p95 p99 p99.9 max", NUMBER, REQUIRED, NULL},
    {"p66 p75 p80 p98 p99.99", NUMBER, 0, NULL},
    {0},
};

static const rule_t timings[] = {
    {"dns connect tls wait transfer", NUMBER, REQUIRED, NULL}, {"send", NUMBER, 0, NULL}, {0}};

static const rule_t totals[] = {
    {"requests failures bytes_received", COUNT, REQUIRED, NULL},
    {"latency_ms", OBJECT, 0, latency},
    {0},
};

static const rule_t point[] = {
    {"time_s width_s rps failures_per_s", NUMBER, REQUIRED, NULL},
    {"requests failures", COUNT, REQUIRED, NULL},
    {"users intended_users workers waiting started dropped iterations bytes_received", COUNT, 0,
     NULL},
    {"intended_rate cpu_percent loop_lag_ms", NUMBER, 0, NULL},
    {"latency_ms scheduled_latency_ms", OBJECT, 0, latency},
    {"so_far", OBJECT, 0, totals},
    {0},
};

static const rule_t row_point[] = {
    {"time_s width_s rps", NUMBER, REQUIRED, NULL},
    {"requests failures", COUNT, REQUIRED, NULL},
    {"latency_ms scheduled_latency_ms", OBJECT, 0, short_latency},
    {"so_far", OBJECT, 0, totals},
    {0},
};

static const rule_t stream_point[] = {
    {"time_s width_s sent_per_s received_per_s", NUMBER, REQUIRED, NULL},
    {"open opened failed", COUNT, REQUIRED, NULL},
    {"first_message_ms gap_ms", OBJECT, 0, short_latency},
    {0},
};

static const rule_t iterations[] = {
    {"completed interrupted dropped", COUNT, REQUIRED, NULL},
    {"failed", COUNT, 0, NULL},
    {"lateness_ms", OBJECT, 0, latency},
    {0},
};

static const rule_t row[] = {
    {"method name phase", TEXT, 0, NULL},
    {"count failures", COUNT, REQUIRED, NULL},
    {"rps", NUMBER, REQUIRED, NULL},
    {"longest_wait_ms", NUMBER, 0, NULL},
    {"waiting interrupted hung resent bytes_received bytes_sent connections", COUNT, 0, NULL},
    {"latency_ms ok_latency_ms failed_latency_ms scheduled_latency_ms", OBJECT, 0, latency},
    {"status_codes", OBJECT, 0, NULL},
    {"timings_ms", OBJECT, 0, timings},
    {"iterations", OBJECT, 0, iterations},
    {"histogram failed_histogram scheduled_histogram", BUCKET, LIST, NULL},
    {"series", OBJECT, LIST, row_point},
    {"blocks", OBJECT, LIST, block},
    {0},
};

/* A step, transaction, timer or counter. */
static const rule_t metric[] = {
    {"name", TEXT, REQUIRED, NULL},
    {"class", TEXT, 0, NULL},
    {"passed failed skipped count failures", COUNT, 0, NULL},
    {"rps total per_s", NUMBER, 0, NULL},
    {"series", OBJECT, LIST, row_point},
    {"blocks", OBJECT, LIST, block},
    {"latency_ms", OBJECT, 0, latency},
    {0},
};

static const rule_t stream[] = {
    {"protocol name", TEXT, REQUIRED, NULL},
    {"opened peak_open failed sent received", COUNT, REQUIRED, NULL},
    {"current_open bytes_sent bytes_received", COUNT, 0, NULL},
    {"sent_per_s received_per_s", NUMBER, 0, NULL},
    {"first_message_ms gap_ms duration_ms", OBJECT, 0, latency},
    {"close_codes", OBJECT, 0, NULL},
    {"series", OBJECT, LIST, stream_point},
    {0},
};

static const rule_t gauge_point[] = {{"time_s width_s last min mean max", NUMBER, REQUIRED, NULL},
                                     {0}};

static const rule_t gauge[] = {
    {"name", TEXT, REQUIRED, NULL},
    {"count", COUNT, REQUIRED, NULL},
    {"last min mean max", NUMBER, REQUIRED, NULL},
    {"series", OBJECT, LIST, gauge_point},
    {0},
};

static const rule_t span[] = {
    {"time_s width_s", NUMBER, REQUIRED, NULL}, {"value max", NUMBER, 0, NULL}, {0}};

static const rule_t monitor[] = {
    {"name source unit", TEXT, REQUIRED, NULL},
    {"of error", TEXT, 0, NULL},
    {"mean max", NUMBER, 0, NULL},
    {"series", OBJECT, LIST, span},
    {0},
};

static const rule_t check[] = {
    {"label", TEXT, REQUIRED, NULL},
    {"passed failed", COUNT, REQUIRED, NULL},
    {0},
};

static const rule_t problem[] = {
    {"message", TEXT, REQUIRED, NULL},
    {"count", COUNT, REQUIRED, NULL},
    {"method name kind first_seen last_seen traceback", TEXT, 0, NULL},
    {"workers", TEXT, LIST, NULL},
    {0},
};

static const rule_t threshold[] = {
    {"expression", TEXT, REQUIRED, NULL},
    {"passed", FLAG, REQUIRED, NULL},
    {"label request group metric check step stream of unit value_text", TEXT, 0, NULL},
    {"value limit window_s worst_window_s", NUMBER, 0, NULL},
    {"abort aborted", FLAG, 0, NULL},
    {"missed", OBJECT, LIST, span},
    {0},
};

static const rule_t health[] = {
    {"cpu_percent loop_lag_ms memory_bytes descriptors descriptor_limit", NUMBER, 0, NULL},
    {0},
};

static const rule_t worker[] = {
    {"host", TEXT, 0, NULL},
    {"id state", TEXT, REQUIRED, NULL},
    {"requests failures saturated_s", COUNT, 0, NULL},
    {"latency_ms generator_delay_ms", OBJECT, 0, latency},
    {"health peak_health", OBJECT, 0, health},
    {"saturated inflates_latency", FLAG, 0, NULL},
    {0},
};

static const rule_t host[] = {
    {"name", TEXT, REQUIRED, NULL},
    {"workers lost requests failures saturated_s", COUNT, 0, NULL},
    {"latency_ms generator_delay_ms", OBJECT, 0, latency},
    {"peak_health", OBJECT, 0, health},
    {"saturated slow", FLAG, 0, NULL},
    {0},
};

static const rule_t event[] = {
    {"time_s", NUMBER, REQUIRED, NULL},
    {"kind worker message", TEXT, 0, NULL},
    {0},
};

static const rule_t example[] = {
    {"time worker method name url status_text kind message reply", TEXT, 0, NULL},
    {"time_s latency_ms", NUMBER, REQUIRED, NULL},
    {"user status", COUNT, 0, NULL},
    {"timings_ms", OBJECT, 0, timings},
    {0},
};

static const rule_t reading[] = {
    {"name source unit", TEXT, 0, NULL}, {"mean max", NUMBER, 0, NULL}, {0}};

/* A trial or a stage. */
static const rule_t trial[] = {
    {"time_s width_s load", NUMBER, REQUIRED, NULL},
    {"from delivered rps failure_rate", NUMBER, 0, NULL},
    {"kind limit reason group of", TEXT, 0, NULL},
    {"stage requests dropped", COUNT, 0, NULL},
    {"passed", FLAG, 0, NULL},
    {"latency_ms", OBJECT, 0, latency},
    {"monitors", OBJECT, LIST, reading},
    {0},
};

static const rule_t capacity[] = {
    {"of text", TEXT, REQUIRED, NULL},
    {"group outcome limit", TEXT, 0, NULL},
    {"max trial_s lower upper", NUMBER, 0, NULL},
    {"current", OBJECT, 0, NULL},
    {"trials", OBJECT, LIST | REQUIRED, trial},
    {0},
};

static const rule_t examples[] = {{"failed slowest", OBJECT, LIST | REQUIRED, example}, {0}};
static const rule_t scenario[] = {{"name hash", TEXT, 0, NULL}, {0}};
static const rule_t users[] = {{"peak", COUNT, REQUIRED, NULL},
                               {"planned", COUNT, 0, NULL},
                               {"classes", OBJECT, 0, NULL},
                               {0}};

static const rule_t judged_group[] = {{"name limit text", TEXT, REQUIRED, NULL}, {0}};
static const rule_t change[] = {{"method name text", TEXT, REQUIRED, NULL},
                                {"time_s from_ms to_ms", NUMBER, REQUIRED, NULL},
                                {"until_s", NUMBER, 0, NULL},
                                {"of", TEXT, 0, NULL},
                                {0}};

static const rule_t diagnosis[] = {
    {"limit text", TEXT, REQUIRED, NULL},
    {"groups", OBJECT, LIST | REQUIRED, judged_group},
    {"changes", OBJECT, LIST | REQUIRED, change},
    {0},
};

static const rule_t whole[] = {
    {"complete", FLAG, REQUIRED, NULL},
    {"verdict", TEXT, REQUIRED, NULL},
    {"duration_s", NUMBER, REQUIRED, NULL},
    {"total", OBJECT, REQUIRED, row},
    {"requests", OBJECT, LIST | REQUIRED, row},
    {"reasons", TEXT, LIST | REQUIRED, NULL},
    {"users", OBJECT, REQUIRED, users},
    {"iterations", OBJECT, REQUIRED, iterations},
    {"warnings", TEXT, LIST, NULL},
    {"diagnosis", OBJECT, 0, diagnosis},
    {"scenario", OBJECT, 0, scenario},
    {"signal", COUNT, 0, NULL},
    {"started_at ended ended_early", TEXT, 0, NULL},
    {"elapsed_s planned_duration_s measured_from_s run_id seed shortfall", NUMBER, 0, NULL},
    {"open_model", FLAG, 0, NULL},
    {"settings labels", OBJECT, 0, NULL},
    {"groups", OBJECT, LIST, row},
    {"steps transactions timers counters", OBJECT, LIST, metric},
    {"streams", OBJECT, LIST, stream},
    {"gauges", OBJECT, LIST, gauge},
    {"monitors", OBJECT, LIST, monitor},
    {"capacity", OBJECT, 0, capacity},
    {"stages", OBJECT, LIST, trial},
    {"checks", OBJECT, LIST, check},
    {"errors script_errors", OBJECT, LIST, problem},
    {"thresholds", OBJECT, LIST, threshold},
    {"workers", OBJECT, LIST, worker},
    {"hosts", OBJECT, LIST, host},
    {"events", OBJECT, LIST, event},
    {"examples", OBJECT, 0, examples},
    {"series", OBJECT, LIST, point},
    {0},
};

static bool has_shape(const json_t *value, shape_t shape)
{
    switch (shape) {
    case COUNT:
        return json_is_integer(value) && json_integer_value(value) >= 0;
    case NUMBER:
        return json_is_number(value);
    case TEXT:
        return json_is_string(value);
    case FLAG:
        return json_is_boolean(value);
    case OBJECT:
        return json_is_object(value);
    default:
        return json_is_number(json_array_get(value, 0)) &&
               has_shape(json_array_get(value, 1), COUNT);
    }
}

/* An error's message is the rest of a path and what is wrong there; each caller puts its own part
 * first. */
static bool check_members(const json_t *object, const rule_t *rules, GError **error);

static bool check_value(const json_t *value, const rule_t *rule, GError **error)
{
    static const char *const names[] = {"a count",       "a number",  "a string",
                                        "true or false", "an object", "a value and a count"};
    if (!has_shape(value, rule->shape))
        return error_set(error, " is not %s", names[rule->shape]);
    return !rule->members || check_members(value, rule->members, error);
}

static bool check_member(const json_t *value, const rule_t *rule, GError **error)
{
    if (!value || json_is_null(value))
        return !(rule->flags & REQUIRED) || error_set(error, " is missing");
    if (!(rule->flags & LIST))
        return check_value(value, rule, error);
    for (size_t i = 0; i < json_array_size(value); i++) {
        if (!check_value(json_array_get(value, i), rule, error)) {
            g_prefix_error(error, "[%zu]", i);
            return false;
        }
    }
    return json_is_array(value) || error_set(error, " is not a list");
}

static bool check_members(const json_t *object, const rule_t *rules, GError **error)
{
    for (const rule_t *rule = rules; rule->keys; rule++) {
        g_auto(GStrv) keys = g_strsplit(rule->keys, " ", 0);
        for (char **key = keys; *key; key++) {
            if (!check_member(json_object_get(object, *key), rule, error)) {
                g_prefix_error(error, rules == whole ? "damaged: %s" : ".%s", *key);
                return false;
            }
        }
    }
    return true;
}

bool summary_schema_check(const json_t *summary, GError **error)
{
    static const char *const verdicts[] = {"pass", "fail", "invalid", NULL};
    return check_members(summary, whole, error) &&
           (g_strv_contains(verdicts, summary_text(summary, "verdict")) ||
            error_set(error, "damaged: verdict is not pass, fail or invalid"));
}
