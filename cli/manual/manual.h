/* The manual and the shell completions, made from the commands and their option tables. */
#pragma once

#include <stdio.h>

void manual_write_man(FILE *out);
void manual_write_markdown(FILE *out);
void manual_write_bash(FILE *out);
void manual_write_zsh(FILE *out);
