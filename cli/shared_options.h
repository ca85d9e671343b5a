/* Options that several commands take. Each macro gives rows for a command's table, and takes the
 * command's options type, which must have the fields that the rows name. */
#pragma once

#include "cli/command.h"
#include "cli/lab/lab.h"
#include "proto/transport/address.h"

/* A row's kind and field, and the name of its value in the help. */
#define OPTION_AT(type, field, option_kind, value)                                                 \
    .offset = offsetof(type, field), .kind = (option_kind), .value_name = (value)

/* An address, with Locust's options for its two halves. */
typedef struct {
    char *address, *host;
    int64_t port;
} endpoint_options_t;

/* clang-format off */
#define TOKEN_FILE_OPTION(type)                                                                    \
    {.name = "token-file", OPTION_AT(type, token_file, OPTION_FILE, "FILE"),                       \
     .help = "The cluster's token, if THRONG_TOKEN is not set (default ~/.config/throng/token)"}

#define SCENARIO_OPTION(type)                                                                      \
    {.name = "scenario", .alias = "locustfile", .letter = 'f',                                     \
     OPTION_AT(type, scenario, OPTION_FILE, "FILE"),                                               \
     .help = "The scenario, in place of the argument"}

#define EXIT_CODE_OPTION(type)                                                                     \
    {.name = "exit-code-on-error", OPTION_AT(type, exit_code_on_error, OPTION_INTEGER, "N"),       \
     .fallback = "1", .max = 255, .help = "The exit status for the verdict fail"}

#define HEARTBEAT_OPTION(type)                                                                     \
    {.name = "heartbeat-timeout", OPTION_AT(type, heartbeat_timeout, OPTION_DURATION, "TIME"),     \
     .fallback = "10s", .min = 0.5, .max = 3600,                                                   \
     .help = "The silence after which a worker stops its load and counts as lost"}

#define MASTER_OPTIONS(type)                                                                       \
    {.name = "master", OPTION_AT(type, master.address, OPTION_TEXT, "HOST[:PORT]"),                \
     .fallback = "127.0.0.1:5557", .help = "Where the master listens"},                            \
    {.name = "master-host", OPTION_AT(type, master.host, OPTION_TEXT, "HOST"),                     \
     .help = "The host of --master alone"},                                                        \
    {.name = "master-port", OPTION_AT(type, master.port, OPTION_INTEGER, "PORT"),                  \
     .min = 1, .max = 65535, .help = "The port of --master alone"}

#define SSH_OPTIONS(type)                                                                          \
    {.name = "ssh", OPTION_AT(type, lab.hosts, OPTION_LIST, "HOST,...|@FILE"),                     \
     .help = "Start the workers on these hosts, each [USER@]HOST[:PORT], over SSH"},               \
    {.name = "ssh-command", OPTION_AT(type, lab.command, OPTION_TEXT, "COMMAND"),                  \
     .fallback = "ssh", .help = "What reaches those hosts, with any options of its own"}

#define WEB_OPTIONS(type, by_default)                                                              \
    {.name = "web", OPTION_AT(type, web.address, OPTION_TEXT, "HOST:PORT|off"),                    \
     .help = "Where to serve the dashboard (default " by_default ")"},                             \
    {.name = "web-host", OPTION_AT(type, web.host, OPTION_TEXT, "HOST"),                           \
     .help = "The host of --web alone"},                                                           \
    {.name = "web-port", .letter = 'P', OPTION_AT(type, web.port, OPTION_INTEGER, "PORT"),         \
     .min = 1, .max = 65535, .help = "The port of --web alone"}
/* clang-format on */

/* The address given by --`name`, with whichever halves were given apart. `prefix` starts the names
 * of the halves' options: "master" for --master-host and --master-port. */
bool shared_address(const invocation_t *invocation, const char *name, const char *prefix,
                    const endpoint_options_t *options, address_t *address, GError **error);

/* Leaves the host empty if there is to be no dashboard. */
bool shared_web_address(const invocation_t *invocation, const endpoint_options_t *options,
                        bool on_by_default, address_t *address, GError **error);

/* The scenario argument, else the value of --scenario, which may be NULL. */
bool shared_scenario(const invocation_t *invocation, const char *option, const char **scenario,
                     GError **error);

/* Refuses --ssh-command without --ssh. */
bool shared_check_ssh(const invocation_t *invocation, const lab_options_t *lab, GError **error);

int shared_exit_status(int status, int64_t exit_code_on_error);
