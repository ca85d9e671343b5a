#include "cli/command.h"

#include <errno.h>
#include <stdio.h>

bool command_flush_output(GError **error)
{
    if ((fflush(stdout) != 0 || ferror(stdout)) && errno != EPIPE)
        return error_set(error, "cannot write to standard output: %s", g_strerror(errno));
    return true;
}
