#include "cli/help.h"

#include "cli/commands.h"

enum { WIDTH = 80, VERB_COLUMN = 12, OPTION_COLUMN = 28 };

void help_print_wrapped(FILE *out, const char *text, int column, int indent)
{
    for (bool first = true; *text; first = false) {
        int length = (int)strcspn(text, " \n");
        if (!first && (text[-1] == '\n' || column + 1 + length > WIDTH))
            column = fprintf(out, "\n%*s", length ? indent : 0, "") - 1;
        else if (!first)
            column += fprintf(out, " ");
        column += fprintf(out, "%.*s", length, text);
        text += length + (text[length] != '\0');
    }
    fputc('\n', out);
}

char *help_option_label(const option_t *option)
{
    GString *label = g_string_new(NULL);
    if (option->letter)
        g_string_append_printf(label, "-%c, ", option->letter);
    g_string_append_printf(label, "--%s", option->name);
    if (option->alias)
        g_string_append_printf(label, ", --%s", option->alias);
    if (option->kind != OPTION_FLAG)
        g_string_append_printf(label, " %s", option->value_name);
    return g_string_free(label, FALSE);
}

char *help_option_text(const option_t *option)
{
    if (option->fallback)
        return g_strdup_printf("%s (default %s)", option->help, option->fallback);
    return g_strconcat(option->help, option->kind == OPTION_LIST ? " (repeatable)" : "", NULL);
}

static void print_row(FILE *out, int margin, const char *label, const char *text, int column)
{
    int used = fprintf(out, "%*s%s", margin, "", label);
    if (used + 2 > column) {
        fputc('\n', out);
        used = 0;
    }
    fprintf(out, "%*s", column - used, "");
    help_print_wrapped(out, text, column, column);
}

static void print_options(FILE *out, const command_t *command, section_t section)
{
    const option_t *table = command_table(command, section);
    if (!table)
        return;
    fprintf(out, "\n%s:\n", section_titles[section]);
    for (const option_t *option = table; option->name; option++) {
        if (!command_offers(command, option))
            continue;
        g_autofree char *label = help_option_label(option);
        g_autofree char *text = help_option_text(option);
        print_row(out, option->letter ? 2 : 6, label, text, OPTION_COLUMN);
    }
}

static void print_verbs(FILE *out, const command_t *command)
{
    fprintf(out, "\n%s:\n", *command->name ? "Verbs" : "Commands");
    for (const command_t *const *verb = command->verbs; *verb; verb++)
        print_row(out, 2, command_word(*verb), (*verb)->summary, VERB_COLUMN);
}

static void print_examples(FILE *out, const char *examples)
{
    fputs("\nExamples:\n", out);
    g_auto(GStrv) lines = g_strsplit(examples, "\n", -1);
    for (char **line = lines; *line && **line; line++)
        fprintf(out, "  %s\n", *line);
}

void help_print(FILE *out, const command_t *command)
{
    g_autofree char *line = command_line(command);
    fprintf(out, "Usage: %s %s\n\n", line, command->usage);
    help_print_wrapped(out, command->description ? command->description : command->summary, 0, 0);
    if (command->verbs)
        print_verbs(out, command);
    for (section_t section = 0; section < SECTION_COUNT; section++)
        print_options(out, command, section);
    if (command->examples)
        print_examples(out, command->examples);
    if (command->verbs)
        fprintf(out, "\nFor the options of each: %s %s --help\n", line,
                *command->name ? "VERB" : "COMMAND");
    else if (command->takes_load_options)
        fputs("\nA TIME is seconds (90, 0.5) or has units (250ms, 1h30m). Every long option can\n"
              "also be set in the environment: --run-time as THRONG_RUN_TIME.\n",
              out);
}
