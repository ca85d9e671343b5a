#include "cli/commands.h"
#include "cli/help.h"
#include "cli/manual/manual.h"
#include "cli/manual/topics.h"

/* Puts options in code spans, and escapes what Markdown would take for markup. */
static char *mark_up(const char *text)
{
    g_autoptr(GRegex) markup = g_regex_new("[|*~]|<(?! )", 0, 0, NULL);
    g_autoptr(GRegex) options = g_regex_new("(?<![\\w-])--[a-z][a-z-]*", 0, 0, NULL);
    g_autofree char *escaped = g_regex_replace(markup, text, -1, 0, "\\\\\\0", 0, NULL);
    return g_regex_replace(options, escaped, -1, 0, "`\\0`", 0, NULL);
}

static void write_paragraphs(FILE *out, const char *text)
{
    g_autofree char *marked = mark_up(text);
    fputc('\n', out);
    help_print_wrapped(out, marked, 0, 0);
}

static void write_table_head(FILE *out, const char *term_heading)
{
    fprintf(out, "\n| %s | Meaning |\n|---|---|\n", term_heading);
}

static void write_row(FILE *out, const char *term, const char *meaning)
{
    g_autoptr(GString) cell = g_string_new(term);
    g_string_replace(cell, "|", "\\|", 0);
    g_autofree char *marked = mark_up(meaning);
    fprintf(out, "| `%s` | %s |\n", cell->str, marked);
}

static void write_options(FILE *out, const option_t *table)
{
    write_table_head(out, "Option");
    for (const option_t *option = table; option->name; option++) {
        g_autofree char *label = help_option_label(option);
        g_autofree char *text = help_option_text(option);
        write_row(out, label, text);
    }
}

static void write_link(FILE *out, const char *title)
{
    g_autofree char *anchor = g_strdelimit(g_ascii_strdown(title, -1), " ", '-');
    fprintf(out, "[%s](#%s)", title, anchor);
}

static void write_verbs(FILE *out, const command_t *command)
{
    write_table_head(out, "Command");
    for (const command_t *const *verb = command->verbs; *verb; verb++) {
        g_autofree char *line = command_line(*verb);
        g_autofree char *summary = mark_up((*verb)->summary);
        fputs("| ", out);
        write_link(out, line);
        fprintf(out, " | %s |\n", summary);
    }
}

static void write_shared_links(FILE *out, const command_t *command)
{
    bool any = false;
    for (section_t section = SECTION_LOAD; section < SECTION_COUNT; section++) {
        if (command_table(command, section)) {
            fputs(any ? " and the " : "\nIt also takes the ", out);
            write_link(out, section_titles[section]);
            any = true;
        }
    }
    if (command->refused_option)
        fprintf(out, ", but for `--%s`", command->refused_option);
    fputs(any ? ".\n" : "", out);
}

static void write_command(FILE *out, const command_t *command)
{
    g_autofree char *line = command_line(command);
    if (*command->name)
        fprintf(out, "\n%s %s\n", strchr(command->name, ' ') ? "###" : "##", line);
    fprintf(out, "\n    %s %s\n", line, command->usage);
    write_paragraphs(out, command->description ? command->description : command->summary);
    if (command->verbs)
        write_verbs(out, command);
    if (command->options)
        write_options(out, command->options);
    write_shared_links(out, command);
    g_autofree char *examples = g_strdup(command->examples);
    if (examples)
        fprintf(out, "\n```sh\n%s\n```\n", g_strchomp(examples));
}

void manual_write_markdown(FILE *out)
{
    fputs("<!-- Made from the option tables by `make docs`. -->\n# The command line\n", out);
    g_autoptr(GPtrArray) commands = commands_all();
    for (guint i = 0; i < commands->len; i++)
        write_command(out, commands->pdata[i]);
    fprintf(out, "\n## %s\n", section_titles[SECTION_LOAD]);
    write_options(out, settings_options);
    fprintf(out, "\n## %s\n", section_titles[SECTION_OUTPUT]);
    write_options(out, outputs_options);
    for (const topic_t *topic = manual_topics; topic->title; topic++) {
        fprintf(out, "\n## %s\n", topic->title);
        write_paragraphs(out, topic->introduction);
        write_table_head(out, topic->term_heading);
        for (const topic_entry_t *entry = topic->entries; entry->term; entry++)
            write_row(out, entry->term, entry->meaning);
    }
}
