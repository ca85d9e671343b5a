#include "common/plan/settings.h"

#include <string.h>

#include "common/plan/plan.h"

#define FIELD(name) .offset = offsetof(settings_t, name)
/* Whole numbers up to here pass through JSON and Lua unchanged. */
#define MAX_EXACT 9007199254740991.0

enum { MAX_LABELS = 32, MAX_LABEL_BYTES = 200 };

static const char *const engines[] = {"auto", "native", "curl", NULL};
static const char *const findable[] = {"rate", "users", NULL};

/* clang-format off */
const option_t settings_options[] = {
    {.name = "host", .letter = 'H', .kind = OPTION_TEXT, FIELD(host), .value_name = "URL",
     .help = "Where paths are sent, such as http://127.0.0.1:8080"},
    {.name = "users", .letter = 'u', .kind = OPTION_INTEGER, FIELD(users), .value_name = "N",
     .min = 1, .max = PLAN_MAX_USERS,
     .help = "Users in the whole cluster (default 1); with --rate, the most at once "
             "(default 10,000)"},
    {.name = "spawn-rate", .alias = "hatch-rate", .letter = 'r', .kind = OPTION_RATE,
     FIELD(spawn_rate), .value_name = "N", .min = 0.0001, .max = 1e9,
     .help = "Users started each second; fractions are allowed"},
    {.name = "ramp-up", .kind = OPTION_DURATION, FIELD(ramp_up), .value_name = "TIME",
     .help = "Time in which to start all users; one second without this or --spawn-rate"},
    {.name = "run-time", .letter = 't', .kind = OPTION_DURATION, FIELD(run_time),
     .value_name = "TIME", .min = 0.001,
     .help = "Stop after this long, the ramp included"},
    {.name = "iterations", .kind = OPTION_INTEGER, FIELD(iterations), .value_name = "N",
     .min = 1, .max = MAX_EXACT,
     .help = "Stop after this many iterations in the whole cluster"},
    {.name = "rate", .kind = OPTION_RATE, FIELD(rate), .value_name = "N/s", .min = 0.0001,
     .max = 1e8,
     .help = "Start iterations on this schedule (N/s or N/m), however slow the target is"},
    {.name = "find", .kind = OPTION_CHOICE, FIELD(find), .value_name = "WHAT", .choices = findable,
     .help = "Search for the highest rate, or the most users, at which the thresholds hold"},
    {.name = "max", .kind = OPTION_RATE, FIELD(max), .value_name = "N", .min = 0.0001, .max = 1e8,
     .help = "The most that --find may try: a rate (N/s or N/m), or users"},
    {.name = "trial", .kind = OPTION_DURATION, FIELD(trial), .value_name = "TIME", .min = 1,
     .max = 1800,
     .help = "How long --find measures each load, in whole seconds (default 30s)"},
    {.name = "group", .kind = OPTION_TEXT, FIELD(group), .value_name = "NAME",
     .help = "The group that these options override, if the scenario has several"},
    {.name = "warm-up", .kind = OPTION_DURATION, FIELD(warm_up), .value_name = "TIME",
     .help = "Leave the start of the run out of results and thresholds"},
    {.name = "reset-stats", .kind = OPTION_FLAG, FIELD(reset_stats),
     .help = "Start the statistics afresh once all users have started"},
    {.name = "stop-timeout", .letter = 's', .kind = OPTION_DURATION, FIELD(stop_timeout),
     .value_name = "TIME", .fallback = "10s",
     .help = "How long a stopped user has to finish its iteration"},
    {.name = "setup-timeout", .kind = OPTION_DURATION, FIELD(setup_timeout), .value_name = "TIME",
     .fallback = "1m",
     .help = "How long a setup group with no duration may take, after its ramp; 0 is for ever"},
    {.name = "teardown-timeout", .kind = OPTION_DURATION, FIELD(teardown_timeout),
     .value_name = "TIME", .fallback = "1m",
     .help = "The same for a teardown group"},
    {.name = "timeout", .kind = OPTION_DURATION, FIELD(timeout), .value_name = "TIME",
     .fallback = "30s", .min = 0.001,
     .help = "How long one request may take"},
    {.name = "tags", .letter = 'T', .kind = OPTION_WORDS, FIELD(tags), .value_name = "TAG,...",
     .help = "Run only the tasks that have one of these tags"},
    {.name = "exclude-tags", .letter = 'E', .kind = OPTION_WORDS, FIELD(exclude_tags),
     .value_name = "TAG,...",
     .help = "Leave out the tasks that have one of these tags"},
    {.name = "env", .letter = 'e', .kind = OPTION_LIST, FIELD(env), .value_name = "KEY=VALUE",
     .help = "Set throng.env.KEY; a secret value is shown as ${KEY}"},
    {.name = "threshold", .kind = OPTION_LIST, FIELD(thresholds), .value_name = "EXPR",
     .help = "A limit that decides the verdict, such as 'p95 < 300ms'"},
    {.name = "monitor", .kind = OPTION_LIST, FIELD(monitors), .value_name = "URL",
     .help = "Follow the target's CPU, memory, disk and network at this Prometheus endpoint"},
    {.name = "label", .kind = OPTION_LIST, FIELD(labels), .value_name = "KEY=VALUE",
     .help = "Mark the run in its summary and the master's history, as in build=1.4.2"},
    {.name = "seed", .kind = OPTION_INTEGER, FIELD(seed), .value_name = "N", .max = MAX_EXACT,
     .help = "Repeat the random choices of an earlier run"},
    {.name = "engine", .kind = OPTION_CHOICE, FIELD(engine), .value_name = "NAME",
     .fallback = "auto", .choices = engines,
     .help = "The HTTP engine: auto, native or curl"},
    {.name = "max-names", .kind = OPTION_INTEGER, FIELD(max_names), .value_name = "N",
     .fallback = "1000", .min = 1, .max = 100000,
     .help = "Request names, and error texts, that get a row of their own"},
    {.name = "allow-lost-workers", .kind = OPTION_INTEGER, FIELD(allow_lost_workers),
     .value_name = "N", .fallback = "0", .max = 1000000,
     .help = "Workers that may be lost before the run is invalid"},
    {.name = "script-memory", .kind = OPTION_INTEGER, FIELD(script_memory_mb), .value_name = "MB",
     .fallback = "512", .min = 16, .max = 1000000,
     .help = "Memory that the scripts of one worker may use"},
    {0},
};
/* clang-format on */

settings_t *settings_new(void)
{
    settings_t *self = g_new0(settings_t, 1);
    self->users = self->iterations = self->seed = SETTING_UNSET;
    self->ramp_up = self->run_time = self->trial = SETTING_UNSET;
    self->spawn_rate = self->rate = self->max = SETTING_UNSET;
    self->find = FIND_NOTHING;
    self->given = g_ptr_array_new_with_free_func(g_free);
    option_init_all(settings_options, self);
    return self;
}

void settings_destroy(settings_t **self)
{
    if (!*self)
        return;
    option_clear_all(settings_options, *self);
    g_ptr_array_unref((*self)->given);
    g_clear_pointer(self, g_free);
}

/* A URL may hold a password, so the messages do not repeat it. */
bool settings_check_host(const char *url, GError **error)
{
    const char *scheme = g_uri_peek_scheme(url);
    if (g_strcmp0(scheme, "http") != 0 && g_strcmp0(scheme, "https") != 0)
        return error_set(error, "the URL must start with http:// or https://");
    g_autoptr(GUri) uri = g_uri_parse(url, G_URI_FLAGS_ENCODED, NULL);
    const char *host = uri ? g_uri_get_host(uri) : NULL;
    if (!host || !*host || g_uri_get_port(uri) == 0 || strpbrk(url, " \t\r\n"))
        return error_set(error, "the URL needs a valid host and port, and no spaces, "
                                "as in http://127.0.0.1:8080");
    if (g_uri_get_query(uri) || g_uri_get_fragment(uri))
        return error_set(error, "the URL cannot have a query or fragment, since paths "
                                "are added to it");
    return true;
}

static bool check_label(const settings_t *self, const char *label, GError **error)
{
    size_t key_length = strspn(label, G_CSET_a_2_z G_CSET_A_2_Z G_CSET_DIGITS "_-./");
    if (key_length == 0 || label[key_length] != '=')
        return error_set(error, "--label: write it as KEY=VALUE, with a key of letters, digits "
                                "and _-./");
    if (strlen(label) > MAX_LABEL_BYTES)
        return error_set(error, "--label: longer than %d bytes", MAX_LABEL_BYTES);
    return self->labels->len < MAX_LABELS ||
           error_set(error, "--label: a run can have at most %d", MAX_LABELS);
}

static bool check_value(const settings_t *self, const option_t *option, const char *value,
                        GError **error)
{
    if (g_str_equal(option->name, "host") && !settings_check_host(value, error)) {
        g_prefix_error(error, "--host: ");
        return false;
    }
    monitor_endpoint_t endpoint = {0};
    if (g_str_equal(option->name, "monitor") && !monitor_endpoint_init(&endpoint, value, error)) {
        g_prefix_error(error, "--monitor: ");
        return false;
    }
    monitor_endpoint_clear(&endpoint);
    if (g_str_equal(option->name, "env") && (*value == '=' || !strchr(value, '=')))
        return error_set(error, "--env: write it as KEY=VALUE");
    if (g_str_equal(option->name, "label"))
        return check_label(self, value, error);
    return true;
}

/* Removes the entries "KEY=..." of a list. */
static void remove_key(GPtrArray *entries, const char *key)
{
    size_t length = strlen(key);
    for (guint i = entries->len; i-- > 0;) {
        const char *entry = entries->pdata[i];
        if (strncmp(entry, key, length) == 0 && entry[length] == '=')
            g_ptr_array_remove_index(entries, i);
    }
}

static void drop_other_ramp(settings_t *self, const option_t *option)
{
    if (g_str_equal(option->name, "spawn-rate")) {
        self->ramp_up = SETTING_UNSET;
        remove_key(self->given, "ramp-up");
    } else if (g_str_equal(option->name, "ramp-up")) {
        self->spawn_rate = SETTING_UNSET;
        remove_key(self->given, "spawn-rate");
    }
}

bool settings_set(settings_t *self, const char *name, const char *value, GError **error)
{
    const option_t *option = option_find(settings_options, name);
    if (!option)
        return error_set(error, "there is no load option --%s", name);
    if (!value && option->kind != OPTION_FLAG)
        return error_set(error, "--%s needs a value", option->name);
    value = value ? value : "true";
    if (!check_value(self, option, value, error) || !option_set(option, self, value, error))
        return false;
    drop_other_ramp(self, option);
    if (!option_repeats(option))
        remove_key(self->given, option->name);
    g_ptr_array_add(self->given, g_strconcat(option->name, "=", value, NULL));
    return true;
}

static bool mentions(char *const *given, const char *name)
{
    const option_t *wanted = option_find(settings_options, name);
    for (; *given; given++) {
        g_autofree char *key = g_strndup(*given, strcspn(*given, "="));
        if (option_find(settings_options, key) == wanted)
            return true;
    }
    return false;
}

static void clear_if_mentioned(settings_t *self, char *const *given, const char *name,
                               GPtrArray *words)
{
    if (mentions(given, name)) {
        g_ptr_array_set_size(words, 0);
        remove_key(self->given, name);
    }
}

/* A master's own options for plain runs must not stand in the way of a search. */
static void drop_plain_load(settings_t *self)
{
    static const char *const names[] = {"users",    "rate",       "spawn-rate", "ramp-up",
                                        "run-time", "iterations", "reset-stats"};
    self->users = self->iterations = SETTING_UNSET;
    self->ramp_up = self->run_time = SETTING_UNSET;
    self->spawn_rate = self->rate = SETTING_UNSET;
    self->reset_stats = false;
    for (size_t i = 0; i < G_N_ELEMENTS(names); i++)
        remove_key(self->given, names[i]);
}

bool settings_apply(settings_t *self, char *const *given, GError **error)
{
    if (!given)
        return true;
    if (mentions(given, "spawn-rate") && mentions(given, "ramp-up"))
        return error_set(error, "--spawn-rate and --ramp-up both set the pace: give only one");
    if (mentions(given, "find") && self->find == FIND_NOTHING)
        drop_plain_load(self);
    clear_if_mentioned(self, given, "tags", self->tags);
    clear_if_mentioned(self, given, "exclude-tags", self->exclude_tags);
    for (; *given; given++) {
        const char *equals = strchr(*given, '=');
        g_autofree char *name = g_strndup(*given, strcspn(*given, "="));
        if (!settings_set(self, name, equals ? equals + 1 : NULL, error))
            return false;
    }
    return true;
}

char **settings_given(const settings_t *self)
{
    char **entries = g_new0(char *, self->given->len + 1);
    for (guint i = 0; i < self->given->len; i++)
        entries[i] = g_strdup(self->given->pdata[i]);
    return entries;
}
