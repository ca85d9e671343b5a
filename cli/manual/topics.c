#include "cli/manual/topics.h"

static const topic_entry_t values[] = {
    {"TIME", "Seconds (90, 0.5), or parts with units, largest first (250ms, 1h30m). The units are "
             "d, h, m, s, ms and us."},
    {"N/s", "A rate: 50, 50/s, 3000/m or 10/h."},
    {"HOST:PORT", "A name or address, and a port. An IPv6 address goes in brackets. To listen on "
                  "every interface, the host is *."},
    {0},
};

static const topic_entry_t variables[] = {
    {"THRONG_NAME", "The long option --name: THRONG_RUN_TIME=5m is --run-time 5m. A flag takes "
                    "true or false. An empty variable counts as unset."},
    {"THRONG_ENV", "One KEY=VALUE on each line. This keeps secrets out of the process list."},
    {"THRONG_THRESHOLD", "One threshold on each line."},
    {"THRONG_TOKEN", "The cluster's token, of at least 16 characters. It outranks --token-file."},
    {"XDG_CONFIG_HOME", "The default token is in throng/token under this directory, or under "
                        "~/.config."},
    {"XDG_STATE_HOME", "A master keeps its runs in throng/runs under this directory, or under "
                       "~/.local/state."},
    {0},
};

static const topic_entry_t statuses[] = {
    {"0", "pass: the thresholds hold, and nothing went wrong that none of them allows."},
    {"1", "fail: a threshold is missed or has no data; an error stopped the test; or, with no "
          "threshold to allow it, a request, check or iteration failed, a request hung, an arrival "
          "was dropped, or failures ended users."},
    {"2", "Bad usage, a bad scenario, or no master. One message names the cause, and no load was "
          "sent."},
    {"3", "invalid: the test cannot be trusted, because of script errors, no requests, too few "
          "rows of data, an output that cannot be written, a lost worker, or a generator out of "
          "descriptors or ports. It outranks fail."},
    {"128+N", "Signal N cut the run short of its planned end. The reports are still written."},
    {0},
};

const topic_t manual_topics[] = {
    {"Values",
     "Options follow the command, as --users 10, --users=10 or -u 10. All counts and rates are "
     "totals for the whole cluster.",
     "Value", values},
    {"Environment",
     "An option on the command line replaces its variable, except that repeatable options add to "
     "it.",
     "Variable", variables},
    {"Exit status", "A command that runs a test exits with its verdict.", "Status", statuses},
    {0},
};
