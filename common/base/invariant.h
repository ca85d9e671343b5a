/* Asserts what the code itself keeps true, whatever arrives. Never assert on input: a message from
 * a peer is input. The simulation and the sanitizer builds check invariants. Elsewhere the
 * condition is not evaluated, so it may walk a whole structure, and must change nothing. */
#pragma once

#include <glib.h>
#include <stdbool.h>

/* True from the start if compiled with CHECK_INVARIANTS. A test may set it before it starts. */
extern bool invariants_are_checked;

#define INVARIANT(condition)                                                                       \
    do {                                                                                           \
        if (G_UNLIKELY(invariants_are_checked) && !(condition))                                    \
            invariant_fail(__FILE__, __LINE__, #condition);                                        \
    } while (0)

_Noreturn void invariant_fail(const char *file, int line, const char *condition);
