#include "cli/commands.h"
#include "cli/help.h"
#include "cli/manual/manual.h"
#include "cli/manual/topics.h"
#include "common/base/version.h"

/* Writes lines of text, in which an empty line starts a paragraph. */
static void write_text(FILE *out, const char *text)
{
    for (const char *at = text; *at; at++) {
        bool starts_line = at == text || at[-1] == '\n';
        if (starts_line && *at == '\n')
            fputs(".PP", out);
        if (starts_line && *at == '.')
            fputs("\\&", out);
        const char *escape = *at == '-'    ? "\\-"
                             : *at == '\\' ? "\\e"
                             : *at == '\'' ? "\\(aq"
                             : *at == '~'  ? "\\(ti"
                                           : NULL;
        escape ? fputs(escape, out) : fputc(*at, out);
    }
    if (!g_str_has_suffix(text, "\n"))
        fputc('\n', out);
}

static void write_entry(FILE *out, const char *term, const char *meaning)
{
    fputs(".TP\n.B\n", out);
    write_text(out, term);
    write_text(out, meaning);
}

static void write_options(FILE *out, const option_t *table)
{
    for (const option_t *option = table; option && option->name; option++) {
        g_autofree char *label = help_option_label(option);
        g_autofree char *text = help_option_text(option);
        write_entry(out, label, text);
    }
}

static void write_examples(FILE *out, const char *examples)
{
    if (!examples)
        return;
    fputs(".PP\n.RS 4\n.EX\n", out);
    write_text(out, examples);
    fputs(".EE\n.RE\n", out);
}

static void write_heading(FILE *out, const char *title)
{
    g_autofree char *upper = g_ascii_strup(title, -1);
    fprintf(out, ".SH %s\n", upper);
}

static void write_command(FILE *out, const command_t *command)
{
    g_autofree char *usage = g_strdup_printf("throng %s %s", command->name, command->usage);
    fputs(".SS\n", out);
    write_text(out, usage);
    write_text(out, command->description ? command->description : command->summary);
    write_options(out, command->options);
    for (section_t section = SECTION_LOAD; section < SECTION_COUNT; section++) {
        g_autofree char *title = g_ascii_strup(section_titles[section], -1);
        if (command_table(command, section))
            fprintf(out, ".PP\nIt also takes the %s.\n", title);
    }
    if (command->refused_option)
        fprintf(out, "It does not take \\-\\-%s.\n", command->refused_option);
    write_examples(out, command->examples);
}

void manual_write_man(FILE *out)
{
    fputs(".TH THRONG 1 \"\" \"Throng " THRONG_VERSION "\" \"User Commands\"\n"
          ".nh\n.ad l\n"
          ".SH NAME\nthrong \\- a distributed load tester\n"
          ".SH SYNOPSIS\n.B throng\n",
          out);
    write_text(out, command_throng.usage);
    write_heading(out, "Description");
    write_text(out, command_throng.description);
    write_examples(out, command_throng.examples);
    write_heading(out, "Commands");
    g_autoptr(GPtrArray) commands = commands_all();
    for (guint i = 1; i < commands->len; i++)
        write_command(out, commands->pdata[i]);
    write_heading(out, section_titles[SECTION_LOAD]);
    write_options(out, settings_options);
    write_heading(out, section_titles[SECTION_OUTPUT]);
    write_options(out, outputs_options);
    for (const topic_t *topic = manual_topics; topic->title; topic++) {
        write_heading(out, topic->title);
        write_text(out, topic->introduction);
        for (const topic_entry_t *entry = topic->entries; entry->term; entry++)
            write_entry(out, entry->term, entry->meaning);
    }
    write_heading(out, "See also");
    write_text(out, "The manual and the examples are installed in share/doc/throng.");
}
