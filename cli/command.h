/* One subcommand of `throng`. Each has a file of its own and is listed in commands.c. */
#pragma once

#include "common/base/exit_status.h"
#include "common/base/option.h"
#include "common/plan/settings.h"
#include "master/report/outputs.h"

typedef struct {
    char **arguments; /* those that are not options, NULL-terminated */
    int argument_count;
    void *options;        /* the command's own, filled from its table */
    settings_t *settings; /* if it takes load options */
    outputs_t *outputs;   /* if it takes output options */
    GHashTable *typed;    /* the names of the options on the command line, as a set */
} invocation_t;

typedef struct command {
    const char *name;
    const char *usage;       /* what follows the name: "SCENARIO [OPTIONS]" */
    const char *summary;     /* one line */
    const char *description; /* paragraphs, wrapped when they are printed */
    const char *examples;    /* command lines, one to a line */
    int min_arguments, max_arguments;
    const option_t *options; /* may be NULL */
    size_t options_size;
    bool takes_load_options, takes_output_options;
    const char
        *refused_option; /* one of those, which is not offered; `run` says why if it is given */

    /* NULL-terminated, for a command that only groups others. Each is named in full: "ctl stop". */
    const struct command *const *verbs;

    /* Returns the exit status. An `error` that it sets is printed as the one message. */
    int (*run)(const invocation_t *invocation, GError **error);
} command_t;

/* Whether an option was on the command line, rather than in the environment or left out. */
static inline bool invocation_typed(const invocation_t *invocation, const char *name)
{
    return g_hash_table_contains(invocation->typed, name);
}

static inline bool command_offers(const command_t *self, const option_t *option)
{
    return g_strcmp0(self->refused_option, option->name) != 0;
}

/* Fails if standard output did not take all that was printed, unless its reader has gone. */
bool command_flush_output(GError **error);
