/* What a user's browser keeps: u:cookie, u:set_cookie and u:clear_cache. */
#pragma once

#include "worker/script/users/state.h"

/* Sets them in the table on top of the stack. */
void jar_set_methods(runtime_t *runtime);
