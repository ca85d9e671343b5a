/* `u` as scripts see it: its methods, its fields and those that a script adds. */
#pragma once

#include "worker/script/users/user.h"

void user_object_register(runtime_t *runtime);
