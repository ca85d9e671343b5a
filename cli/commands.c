#include "cli/commands.h"

#include "common/base/text.h"

extern const command_t command_check, command_compare, command_ctl, command_debug, command_demo,
    command_generate, command_import, command_init, command_master, command_report, command_run,
    command_token, command_worker;

static const command_t *const commands[] = {
    &command_demo,     &command_init,
    &command_run,      &command_master,
    &command_worker,   &command_ctl,
    &command_check,    &command_debug,
    &command_token,    &command_report,
    &command_compare,  &command_import,
    &command_generate, NULL,
};

const command_t command_throng = {
    .name = "",
    .usage = "COMMAND [OPTIONS]",
    .summary = "A distributed load tester",
    .description = "Throng runs simulated users, written in Lua, against an HTTP service: on one "
                   "machine, or on as many as you start a worker on.",
    .examples = "throng demo\n"
                "throng run http://127.0.0.1:8080/ -u 50 -t 30s\n"
                "throng init && throng run scenario.lua -H http://127.0.0.1:8080 -u 50 -t 30s",
    .verbs = commands,
};

const char *const section_titles[] = {"Options", "Load options", "Output options"};

const char *command_word(const command_t *self)
{
    const char *space = strrchr(self->name, ' ');
    return space ? space + 1 : self->name;
}

char *command_line(const command_t *self)
{
    return g_strchomp(g_strconcat("throng ", self->name, NULL));
}

const command_t *command_find_verb(const command_t *self, const char *word, GError **error)
{
    g_autoptr(GPtrArray) words = g_ptr_array_new_null_terminated(0, NULL, TRUE);
    for (const command_t *const *verb = self->verbs; *verb; verb++) {
        if (g_str_equal(command_word(*verb), word))
            return *verb;
        g_ptr_array_add(words, (char *)command_word(*verb));
    }
    g_autofree char *line = command_line(self);
    const char *noun = *self->name ? "verb" : "command";
    const char *nearest = text_nearest(word, (const char *const *)words->pdata);
    if (*word == '-')
        error_set(error, "options go after the %s; see %s --help", noun, line);
    else if (!*self->name && (strstr(word, "://") || g_str_has_suffix(word, ".lua")))
        error_set(error, "a command comes first, as in: throng run %s", word);
    else if (nearest)
        error_set(error, "unknown %s \"%s\"; did you mean \"%s\"?", noun, word, nearest);
    else
        error_set(error, "unknown %s \"%s\"; see %s --help", noun, word, line);
    return NULL;
}

static void collect(GPtrArray *all, const command_t *command)
{
    g_ptr_array_add(all, (command_t *)command);
    for (const command_t *const *verb = command->verbs; verb && *verb; verb++)
        collect(all, *verb);
}

GPtrArray *commands_all(void)
{
    GPtrArray *all = g_ptr_array_new();
    collect(all, &command_throng);
    return all;
}

const option_t *command_table(const command_t *self, section_t section)
{
    if (section == SECTION_LOAD)
        return self->takes_load_options ? settings_options : NULL;
    if (section == SECTION_OUTPUT)
        return self->takes_output_options ? outputs_options : NULL;
    return self->options;
}

GPtrArray *command_options(const command_t *self)
{
    GPtrArray *options = g_ptr_array_new();
    for (section_t section = 0; section < SECTION_COUNT; section++) {
        for (const option_t *row = command_table(self, section); row && row->name; row++)
            g_ptr_array_add(options, (option_t *)row);
    }
    return options;
}
