/* The methods of `u` that send requests. */
#pragma once

#include "worker/script/users/state.h"

/* Sets them in the table on top of the stack. */
void calls_set_methods(runtime_t *runtime);
