#include "cli/arguments.h"

#include "cli/commands.h"
#include "common/base/text.h"

/* An option on the command line. */
typedef struct {
    const option_t *option;
    const char *value;
} use_t;

typedef struct {
    const command_t *command;
    invocation_t *invocation;
    GPtrArray *options; /* all that the command takes */
    GArray *uses;
} parser_t;

bool arguments_ask_for_help(char *const *words)
{
    for (; *words && !g_str_equal(*words, "--"); words++) {
        if (g_str_equal(*words, "--help") || g_str_equal(*words, "-h"))
            return true;
    }
    return false;
}

static void refuse_unknown(const parser_t *self, const char *word, GError **error)
{
    g_autofree char *written = g_strndup(word, word[1] == '-' ? strcspn(word, "=") : 2);
    g_autofree const char **names = g_new0(const char *, self->options->len + 1);
    for (guint i = 0; i < self->options->len; i++)
        names[i] = ((const option_t *)self->options->pdata[i])->name;
    const char *nearest = word[1] == '-' ? text_nearest(written + 2, names) : NULL;
    if (nearest)
        error_set(error, "unknown option %s; did you mean --%s?", written, nearest);
    else
        error_set(error, "unknown option %s; see throng %s --help", written, self->command->name);
}

/* Finds the option that a word names, and the value within the word: "--users=5" or "-u5". */
static bool recognise(const parser_t *self, const char *word, use_t *use)
{
    bool is_long = word[1] == '-';
    const char *rest = word + (is_long ? strcspn(word, "=") : 2);
    g_autofree char *name = g_strndup(word + 2, (size_t)(rest - word) - 2);
    use->value = *rest ? rest + (*rest == '=') : NULL;
    for (guint i = 0; i < self->options->len; i++) {
        const option_t *option = use->option = self->options->pdata[i];
        if (is_long ? g_str_equal(option->name, name) || g_strcmp0(option->alias, name) == 0
                    : option->letter == word[1])
            return true;
    }
    return false;
}

/* Reads one option and its value. Returns how many words they took, or 0. */
static int read_option(parser_t *self, char *const *words, GError **error)
{
    use_t use;
    if (!recognise(self, words[0], &use)) {
        refuse_unknown(self, words[0], error);
        return 0;
    }
    bool takes_next = !use.value && use.option->kind != OPTION_FLAG;
    if (takes_next && (!words[1] || g_str_has_prefix(words[1], "--"))) {
        error_set(error, "--%s needs a value: %s", use.option->name, use.option->value_name);
        return 0;
    }
    if (!use.value)
        use.value = takes_next ? words[1] : "true";
    g_array_append_val(self->uses, use);
    g_hash_table_add(self->invocation->typed, (char *)use.option->name);
    return takes_next ? 2 : 1;
}

static bool read_words(parser_t *self, char *const *words, GError **error)
{
    invocation_t *invocation = self->invocation;
    invocation->arguments = g_new0(char *, g_strv_length((char **)words) + 1);
    bool options_ended = false;
    for (int taken = 1; *words; words += taken) {
        taken = 1;
        if (options_ended || **words != '-' || g_str_equal(*words, "-"))
            invocation->arguments[invocation->argument_count++] = *words;
        else if (g_str_equal(*words, "--"))
            options_ended = true;
        else if (!(taken = read_option(self, words, error)))
            return false;
    }
    return true;
}

static bool check_argument_count(const parser_t *self, GError **error)
{
    const command_t *command = self->command;
    const invocation_t *invocation = self->invocation;
    if (invocation->argument_count < command->min_arguments)
        return error_set(error, "an argument is missing; usage: throng %s %s", command->name,
                         command->usage);
    if (invocation->argument_count > command->max_arguments)
        return error_set(error, "unexpected argument \"%s\"; usage: throng %s %s",
                         invocation->arguments[command->max_arguments], command->name,
                         command->usage);
    return true;
}

static section_t section_of(const command_t *command, const option_t *option)
{
    if (command->options && option_find(command->options, option->name) == option)
        return SECTION_OWN;
    return option_find(settings_options, option->name) == option ? SECTION_LOAD : SECTION_OUTPUT;
}

static bool store(const parser_t *self, const option_t *option, const char *value, GError **error)
{
    const invocation_t *invocation = self->invocation;
    section_t section = section_of(self->command, option);
    if (section == SECTION_LOAD)
        return settings_set(invocation->settings, option->name, value, error);
    void *target = section == SECTION_OWN ? invocation->options : invocation->outputs;
    return option_set(option, target, value, error);
}

/* Whether a command takes a value under this name, as `master --web` does beside `token --web`. */
static bool takes_value_somewhere(const char *name)
{
    g_autoptr(GPtrArray) commands = commands_all();
    for (guint i = 0; i < commands->len; i++) {
        const option_t *table = command_table(commands->pdata[i], SECTION_OWN);
        const option_t *option = table ? option_find(table, name) : NULL;
        if (option && option->kind != OPTION_FLAG)
            return true;
    }
    return false;
}

static char *variable_of(const char *name)
{
    g_autofree char *upper = g_strdelimit(g_ascii_strup(name, -1), "-", '_');
    return g_strconcat("THRONG_", upper, NULL);
}

static bool store_variable(const parser_t *self, const option_t *option, const char *name,
                           GError **error)
{
    g_autofree char *variable = variable_of(name);
    const char *text = g_getenv(variable);
    if (!text)
        return true;
    bool may_be_for_another = option->kind == OPTION_FLAG && takes_value_somewhere(name);
    g_auto(GStrv) values = g_strsplit_set(text, "\r\n", option->kind == OPTION_LIST ? -1 : 1);
    for (char **value = values; *value; value++) {
        if (**value && !store(self, option, *value, may_be_for_another ? NULL : error)) {
            g_prefix_error(error, "%s: ", variable);
            return may_be_for_another;
        }
    }
    return true;
}

static bool store_environment(const parser_t *self, GError **error)
{
    for (guint i = 0; i < self->options->len; i++) {
        const option_t *option = self->options->pdata[i];
        if (option->kind != OPTION_LIST && invocation_typed(self->invocation, option->name))
            continue;
        if (!store_variable(self, option, option->name, error) ||
            (option->alias && !store_variable(self, option, option->alias, error)))
            return false;
    }
    return true;
}

/* The load options go in together, so that those which exclude each other are noticed. */
static bool store_uses(const parser_t *self, GError **error)
{
    g_autoptr(GStrvBuilder) load = g_strv_builder_new();
    for (guint i = 0; i < self->uses->len; i++) {
        const use_t *use = &g_array_index(self->uses, use_t, i);
        g_autofree char *entry = g_strconcat(use->option->name, "=", use->value, NULL);
        if (section_of(self->command, use->option) == SECTION_LOAD)
            g_strv_builder_add(load, entry);
        else if (!store(self, use->option, use->value, error))
            return false;
    }
    g_auto(GStrv) given = g_strv_builder_end(load);
    return !self->invocation->settings || settings_apply(self->invocation->settings, given, error);
}

static void *new_target(const option_t *table, size_t size)
{
    if (!table)
        return NULL;
    void *target = g_malloc0(size);
    option_init_all(table, target);
    return target;
}

bool arguments_parse(invocation_t *invocation, const command_t *command, char *const *words,
                     GError **error)
{
    *invocation = (invocation_t){
        .options = new_target(command->options, command->options_size),
        .settings = command->takes_load_options ? settings_new() : NULL,
        .outputs = new_target(command_table(command, SECTION_OUTPUT), sizeof(outputs_t)),
        .typed = g_hash_table_new(g_str_hash, g_str_equal),
    };
    g_autoptr(GPtrArray) options = command_options(command);
    g_autoptr(GArray) uses = g_array_new(FALSE, FALSE, sizeof(use_t));
    parser_t parser = {command, invocation, options, uses};
    return read_words(&parser, words, error) && store_environment(&parser, error) &&
           store_uses(&parser, error) && check_argument_count(&parser, error);
}

void arguments_clear(invocation_t *invocation, const command_t *command)
{
    if (invocation->options)
        option_clear_all(command->options, invocation->options);
    if (invocation->outputs)
        option_clear_all(outputs_options, invocation->outputs);
    g_free(invocation->options);
    g_free(invocation->outputs);
    g_free(invocation->arguments);
    settings_destroy(&invocation->settings);
    g_hash_table_unref(invocation->typed);
}

char **arguments_as_variables(const settings_t *settings, GError **error)
{
    g_auto(GStrv) variables = g_new0(char *, 1);
    for (guint i = 0; i < settings->given->len; i++) {
        g_auto(GStrv) entry = g_strsplit(settings->given->pdata[i], "=", 2);
        if (strpbrk(entry[1], "\r\n")) {
            error_set(error, "--%s: a line break cannot be passed to other processes", entry[0]);
            return NULL;
        }
        g_autofree char *variable = variable_of(entry[0]);
        const char *earlier = g_environ_getenv(variables, variable);
        const char *joint =
            option_find(settings_options, entry[0])->kind == OPTION_LIST ? "\n" : ",";
        g_autofree char *value =
            earlier ? g_strconcat(earlier, joint, entry[1], NULL) : g_strdup(entry[1]);
        variables = g_environ_setenv(variables, variable, value, TRUE);
    }
    return g_steal_pointer(&variables);
}
