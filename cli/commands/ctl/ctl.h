/* What the verbs of `throng ctl` share. */
#pragma once

#include "cli/shared_options.h"
#include "proto/ctl_client.h"

typedef struct {
    endpoint_options_t master;
    char *token_file;
    usec_t connect_timeout;
    bool json, each_worker;
    char *run; /* stats and result */

    char *scenario; /* start */
    bool wait;
    int64_t exit_code_on_error;

    int64_t workers; /* wait */
    int state;
    usec_t max_wait;
} ctl_options_t;

/* clang-format off */
#define CTL_OPTIONS                                                                                \
    MASTER_OPTIONS(ctl_options_t),                                                                 \
    TOKEN_FILE_OPTION(ctl_options_t),                                                              \
    {.name = "connect-timeout", OPTION_AT(ctl_options_t, connect_timeout, OPTION_DURATION, "TIME"),\
     .fallback = "4s", .min = 0.001, .help = "How long the master has to answer"},                 \
    {.name = "json", OPTION_AT(ctl_options_t, json, OPTION_FLAG, NULL),                            \
     .help = "Print the master's answer as JSON"}

#define RUN_OPTION                                                                                 \
    {.name = "run", OPTION_AT(ctl_options_t, run, OPTION_TEXT, "ID"),                              \
     .help = "Take that run of those that throng ctl runs lists"}
/* clang-format on */

extern const command_t ctl_start, ctl_result, ctl_runs, ctl_wait;

ctl_client_t *ctl_connect(const invocation_t *invocation, usec_t patience, GError **error);

/* Sends one command over a connection of its own. `argument` may be NULL. */
json_t *ctl_call(const invocation_t *invocation, const char *verb, char *argument, GError **error);

/* The argument that passes --run on, or NULL. The caller frees it. */
char *ctl_run_argument(const invocation_t *invocation);

/* Prints an answer as JSON if that was asked for, and otherwise with `print`. Fails if standard
 * output did not take it all. */
bool ctl_show(const invocation_t *invocation, const json_t *answer, void (*print)(const json_t *),
              GError **error);

void ctl_print_summary(const json_t *summary);
