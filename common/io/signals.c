#include "common/io/signals.h"

#include <errno.h>
#include <glib.h>
#include <stdatomic.h>
#include <sys/signalfd.h>
#include <unistd.h>

static atomic_bool has_hung_up;

static sigset_t ending_signals(void)
{
    sigset_t signals;
    sigemptyset(&signals);
    sigaddset(&signals, SIGINT);
    sigaddset(&signals, SIGTERM);
    struct sigaction hang_up;
    if (sigaction(SIGHUP, NULL, &hang_up) == 0 && hang_up.sa_handler != SIG_IGN)
        sigaddset(&signals, SIGHUP);
    return signals;
}

sigset_t signals_block(void)
{
    sigset_t signals = ending_signals();
    pthread_sigmask(SIG_BLOCK, &signals, NULL);
    return signals;
}

void signals_unblock(void)
{
    sigset_t signals = ending_signals();
    pthread_sigmask(SIG_UNBLOCK, &signals, NULL);
}

int signals_open(void)
{
    sigset_t signals = signals_block();
    int descriptor = signalfd(-1, &signals, SFD_CLOEXEC | SFD_NONBLOCK);
    if (descriptor < 0)
        g_error("cannot watch for signals: %s", g_strerror(errno));
    return descriptor;
}

int signals_take(int descriptor)
{
    struct signalfd_siginfo signal;
    bool taken = read(descriptor, &signal, sizeof signal) == sizeof signal;
    return taken && signals_count((int)signal.ssi_signo) ? (int)signal.ssi_signo : 0;
}

bool signals_count(int number)
{
    return number != SIGHUP || !atomic_exchange(&has_hung_up, true);
}

bool signals_are_pending(void)
{
    sigset_t pending, ending = ending_signals();
    sigpending(&pending);
    sigandset(&pending, &pending, &ending);
    return !sigisemptyset(&pending);
}
