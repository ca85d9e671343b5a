/* counter:add and timer:record. */
#pragma once

#include "worker/script/users/state.h"

void metrics_register(runtime_t *runtime);
