/* The signals that ask a command to end. */
#pragma once

#include <signal.h>

/* Blocks SIGINT, SIGTERM and, unless it is 0, `another` on this thread. Returns them as a set. */
static inline sigset_t signals_block(int another)
{
    sigset_t signals;
    sigemptyset(&signals);
    sigaddset(&signals, SIGINT);
    sigaddset(&signals, SIGTERM);
    if (another)
        sigaddset(&signals, another);
    pthread_sigmask(SIG_BLOCK, &signals, NULL);
    return signals;
}
