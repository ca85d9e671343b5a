/* All the commands, and the option tables that each of them takes. */
#pragma once

#include "cli/command.h"

/* The program itself: its verbs are the commands. */
extern const command_t command_throng;

/* The word that selects a command: "stop" for "ctl stop". */
const char *command_word(const command_t *self);

/* "throng ctl stop", which the caller frees. */
char *command_line(const command_t *self);

const command_t *command_find_verb(const command_t *self, const char *word, GError **error);

/* Every command and verb in the order of the manual, the program itself first. */
GPtrArray *commands_all(void);

typedef enum { SECTION_OWN, SECTION_LOAD, SECTION_OUTPUT, SECTION_COUNT } section_t;

extern const char *const section_titles[SECTION_COUNT];

/* NULL if the command takes no options of that section. */
const option_t *command_table(const command_t *self, section_t section);

/* The rows of all its tables. */
GPtrArray *command_options(const command_t *self);
