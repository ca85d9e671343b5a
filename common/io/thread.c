#include "common/io/thread.h"

sigset_t thread_block_signals(void)
{
    sigset_t all, before;
    sigfillset(&all);
    pthread_sigmask(SIG_SETMASK, &all, &before);
    return before;
}

void thread_restore_signals(const sigset_t *before)
{
    pthread_sigmask(SIG_SETMASK, before, NULL);
}

GThread *thread_start(const char *name, GThreadFunc run, void *context)
{
    sigset_t before = thread_block_signals();
    GThread *thread = g_thread_new(name, run, context);
    thread_restore_signals(&before);
    return thread;
}
