/* Starts threads that never take a signal meant for the program. */
#pragma once

#include <glib.h>
#include <signal.h>

GThread *thread_start(const char *name, GThreadFunc run, void *context);

/* For a library's own threads: those started between these two have every signal blocked. */
sigset_t thread_block_signals(void);
void thread_restore_signals(const sigset_t *before);
