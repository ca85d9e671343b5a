#include "common/base/invariant.h"

#include <stdio.h>
#include <stdlib.h>

#ifdef CHECK_INVARIANTS
bool invariants_are_checked = true;
#else
bool invariants_are_checked = false;
#endif

void invariant_fail(const char *file, int line, const char *condition)
{
    fprintf(stderr, "%s:%d: broken invariant: %s\n", file, line, condition);
    abort();
}
