#include "common/lua/watchdog.h"

#include <glib.h>
#include <pthread.h>
#include <signal.h>
#include <stdatomic.h>
#include <stdbool.h>

#include "common/io/thread.h"

#define TICK (25 * MILLISECOND)
/* Nothing else sends it, and one that goes astray is ignored. */
#define OVERDUE_SIGNAL SIGURG

typedef struct {
    /* Written by the watched thread. */
    watchdog_watch_t *_Atomic watch;
    _Atomic uint64_t piece; /* changes whenever work begins or ends */
    _Atomic usec_t limit;
    /* Written by the watchdog. */
    _Atomic uint64_t overdue_piece;
    uint64_t seen_piece;
    usec_t seen_at;

    bool enrolled;
    pthread_t id;
    clockid_t cpu_clock;
} thread_t;

static _Thread_local thread_t this_thread;
static GMutex lock;
static GSList *threads;
static pthread_key_t exit_hook;

static void on_signal(int number)
{
    (void)number;
    const watchdog_watch_t *watch = this_thread.watch;
    if (watch && this_thread.overdue_piece == this_thread.piece)
        watch->overdue(watch->context);
}

static void inspect(thread_t *thread)
{
    uint64_t piece = thread->piece;
    usec_t now = clock_read(thread->cpu_clock);
    if (piece != thread->seen_piece) {
        thread->seen_piece = piece;
        thread->seen_at = now;
    } else if (now - thread->seen_at >= thread->limit) {
        thread->overdue_piece = piece;
        pthread_kill(thread->id, OVERDUE_SIGNAL);
    }
}

static void *watch_threads(void *unused)
{
    for (;;) {
        g_usleep(TICK);
        g_mutex_lock(&lock);
        for (GSList *link = threads; link; link = link->next)
            inspect(link->data);
        g_mutex_unlock(&lock);
    }
    return unused;
}

static void withdraw(void *thread)
{
    g_mutex_lock(&lock);
    threads = g_slist_remove(threads, thread);
    g_mutex_unlock(&lock);
}

static void start_watching(void)
{
    pthread_key_create(&exit_hook, withdraw);
    struct sigaction action = {.sa_handler = on_signal, .sa_flags = SA_RESTART};
    sigaction(OVERDUE_SIGNAL, &action, NULL);
    g_thread_unref(thread_start("watchdog", watch_threads, NULL));
}

static void enrol(void)
{
    static pthread_once_t started = PTHREAD_ONCE_INIT;
    pthread_once(&started, start_watching);

    sigset_t signals;
    sigemptyset(&signals);
    sigaddset(&signals, OVERDUE_SIGNAL);
    pthread_sigmask(SIG_UNBLOCK, &signals, NULL);

    this_thread.enrolled = true;
    this_thread.id = pthread_self();
    pthread_getcpuclockid(this_thread.id, &this_thread.cpu_clock);
    pthread_setspecific(exit_hook, &this_thread);
    g_mutex_lock(&lock);
    threads = g_slist_prepend(threads, &this_thread);
    g_mutex_unlock(&lock);
}

static void switch_to(watchdog_watch_t *watch)
{
    atomic_store_explicit(&this_thread.piece, this_thread.piece + 1, memory_order_release);
    atomic_store_explicit(&this_thread.limit, watch ? watch->limit : NEVER, memory_order_release);
    atomic_store_explicit(&this_thread.watch, watch, memory_order_release);
}

void watchdog_begin(watchdog_watch_t *watch)
{
    watch->outer = this_thread.watch;
    switch_to(watch);
    if (G_UNLIKELY(!this_thread.enrolled))
        enrol();
}

void watchdog_end(watchdog_watch_t *watch)
{
    switch_to(watch->outer);
}
