/* What a user's session knows: u:cookie, u:set_cookie, u:clear_cache and u:url. */
#pragma once

#include "worker/script/users/state.h"

/* Sets them in the table on top of the stack. */
void jar_set_methods(runtime_t *runtime);
