#include "cli/local/child.h"

#include <glib.h>
#include <signal.h>
#include <stdlib.h>
#include <sys/prctl.h>
#include <unistd.h>

char **child_environment(char *const *variables)
{
    g_autoptr(GStrvBuilder) kept = g_strv_builder_new();
    for (char **entry = environ; *entry; entry++) {
        if (!g_str_has_prefix(*entry, "THRONG_"))
            g_strv_builder_add(kept, *entry);
    }
    g_strv_builder_addv(kept, (const char **)variables);
    return g_strv_builder_end(kept);
}

void child_prepare(void *parent)
{
    prctl(PR_SET_PDEATHSIG, SIGKILL);
    if (getppid() != *(const pid_t *)parent)
        _exit(EXIT_FAILURE);
    setpgid(0, 0);
    /* Outside the terminal's process group, writing a warning could otherwise suspend it. */
    signal(SIGTTOU, SIG_IGN);
    signal(SIGINT, SIG_DFL);
    signal(SIGTERM, SIG_DFL);
    sigset_t none;
    sigemptyset(&none);
    sigprocmask(SIG_SETMASK, &none, NULL);
}
