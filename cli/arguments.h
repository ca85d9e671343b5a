/* Turns a command line and the THRONG_* variables into a command's invocation. */
#pragma once

#include "cli/command.h"

/* `words` are those after the command's name. Call arguments_clear whether or not it succeeds. */
bool arguments_parse(invocation_t *invocation, const command_t *command, char *const *words,
                     GError **error);
void arguments_clear(invocation_t *invocation, const command_t *command);

/* The THRONG_* variables that give another process these settings, as an environment. */
char **arguments_as_variables(const settings_t *settings, GError **error);

bool arguments_ask_for_help(char *const *words);
