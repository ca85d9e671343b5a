#include "cli/commands.h"
#include "cli/manual/manual.h"
#include "common/base/embed.h"

EMBED(bash_completer, "cli/manual/completion.bash");

/* "-u", "--users" and any alias. */
static char **spellings_of(const option_t *option)
{
    g_autoptr(GString) text = g_string_new(NULL);
    if (option->letter)
        g_string_append_printf(text, "-%c ", option->letter);
    g_string_append_printf(text, "--%s", option->name);
    if (option->alias)
        g_string_append_printf(text, " --%s", option->alias);
    return g_strsplit(text->str, " ", -1);
}

/* What an option's value is completed from: its choices, or the shell's word for files or none. */
static char *values_of(const option_t *option, const char *files, const char *none)
{
    if (option->kind == OPTION_CHOICE)
        return g_strjoinv(" ", (char **)option->choices);
    return g_strdup(option->kind == OPTION_FILE ? files : none);
}

static GPtrArray *offered_options(const command_t *command)
{
    GPtrArray *options = command_options(command);
    for (guint i = options->len; i-- > 0;) {
        if (!command_offers(command, options->pdata[i]))
            g_ptr_array_remove_index(options, i);
    }
    return options;
}

static void write_bash_command(FILE *out, const command_t *command)
{
    g_autoptr(GPtrArray) options = offered_options(command);
    fprintf(out, "    \"%s\")\n", command->name);
    for (const command_t *const *verb = command->verbs; verb && *verb; verb++)
        fprintf(out, "        verbs+=\" %s\"\n", command_word(*verb));
    for (guint i = 0; i < options->len; i++) {
        const option_t *option = options->pdata[i];
        g_auto(GStrv) spellings = spellings_of(option);
        g_autofree char *pattern = g_strjoinv("|", spellings);
        g_autofree char *values = values_of(option, ":file", ":none");
        fprintf(out, "        options+=\" --%s\"\n", option->name);
        if (option->kind != OPTION_FLAG)
            fprintf(out, "        case $2 in %s) choices=\"%s\" ;; esac\n", pattern, values);
    }
    fputs("        ;;\n", out);
}

void manual_write_bash(FILE *out)
{
    fputs(bash_completer, out);
    fputs("\n# Sets the verbs and options of the command $1, and the choices for its option $2.\n"
          "_throng_describe() {\n"
          "    verbs=\"\" options=\"\" choices=\"\"\n"
          "    case $1 in\n",
          out);
    g_autoptr(GPtrArray) commands = commands_all();
    for (guint i = 0; i < commands->len; i++)
        write_bash_command(out, commands->pdata[i]);
    fputs("    esac\n}\n", out);
}

static void write_zsh_word(FILE *out, const char *word)
{
    g_autofree char *quoted = g_shell_quote(word);
    fprintf(out, " \\\n        %s", quoted);
}

static char *zsh_escape(const char *text)
{
    g_autoptr(GRegex) special = g_regex_new("[][:\\\\]", 0, 0, NULL);
    return g_regex_replace(special, text, -1, 0, "\\\\\\0", 0, NULL);
}

static void write_zsh_option(FILE *out, const option_t *option)
{
    g_auto(GStrv) spellings = spellings_of(option);
    g_autofree char *help = zsh_escape(option->help);
    g_autofree char *values = values_of(option, "_files", " ");
    bool has_value = option->kind != OPTION_FLAG;
    g_autofree char *value_name = zsh_escape(has_value ? option->value_name : "");
    for (char **spelling = spellings; *spelling; spelling++) {
        const char *joint = !has_value ? "" : g_str_has_prefix(*spelling, "--") ? "=" : "+";
        g_autoptr(GString) spec = g_string_new(option_repeats(option) ? "*" : "");
        g_string_append_printf(spec, "%s%s[%s]", *spelling, joint, help);
        if (has_value)
            g_string_append_printf(spec, option->kind == OPTION_CHOICE ? ":%s:(%s)" : ":%s:%s",
                                   value_name, values);
        write_zsh_word(out, spec->str);
    }
}

static void write_zsh_verbs(FILE *out, const command_t *command, const char *function)
{
    fputs("    local -a verbs\n    verbs=(", out);
    for (const command_t *const *verb = command->verbs; *verb; verb++) {
        g_autofree char *entry = g_strconcat(command_word(*verb), ":", (*verb)->summary, NULL);
        write_zsh_word(out, entry);
    }
    fprintf(out,
            ")\n"
            "    (( CURRENT == 2 )) && { _describe command verbs; return }\n"
            "    shift words; (( CURRENT-- ))\n"
            "    (( $+functions[%s_$words[1]] )) && %s_$words[1]\n",
            function, function);
}

static void write_zsh_options(FILE *out, const command_t *command)
{
    g_autoptr(GPtrArray) options = offered_options(command);
    fputs("    _arguments -S", out);
    write_zsh_word(out, "--help[Show the help]");
    for (guint i = 0; i < options->len; i++)
        write_zsh_option(out, options->pdata[i]);
    if (command->max_arguments > 0)
        write_zsh_word(out, "*:file:_files");
    fputc('\n', out);
}

void manual_write_zsh(FILE *out)
{
    fputs("#compdef throng\n", out);
    g_autoptr(GPtrArray) commands = commands_all();
    for (guint i = 0; i < commands->len; i++) {
        const command_t *command = commands->pdata[i];
        g_autofree char *line = command_line(command);
        g_autofree char *function = g_strdelimit(g_strconcat("_", line, NULL), " ", '_');
        fprintf(out, "\n%s() {\n", function);
        if (command->verbs)
            write_zsh_verbs(out, command, function);
        else
            write_zsh_options(out, command);
        fputs("}\n", out);
    }
    fputs("\nif [[ $funcstack[1] == _throng ]]; then _throng; else compdef _throng throng; fi\n",
          out);
}
