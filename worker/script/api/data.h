/* csv:next: hands users the rows of a scenario's data files. */
#pragma once

#include "worker/script/users/state.h"

void data_register(runtime_t *runtime);
