/* A command's --help, and the wording that it shares with the manual. */
#pragma once

#include <stdio.h>

#include "cli/command.h"

void help_print(FILE *out, const command_t *command);

/* Prints `text` from the current `column` on, breaking lines at spaces and indenting the rest. */
void help_print_wrapped(FILE *out, const char *text, int column, int indent);

/* "-u, --users N", and the option's help with its default. The caller frees them. */
char *help_option_label(const option_t *option);
char *help_option_text(const option_t *option);
