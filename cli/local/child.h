/* What all child processes have in common: they never outlive this one, a terminal's Ctrl-C does
 * not reach them, and of the THRONG_* variables they get only those meant for them. */
#pragma once

/* This process's environment, with the "NAME=value" `variables` in place of its THRONG_* ones. */
char **child_environment(char *const *variables);

/* For g_spawn to call between fork and exec, with a pointer to the parent's pid. The child is
 * killed when the thread that started it ends. */
void child_prepare(void *parent);
