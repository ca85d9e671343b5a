/* Records what goes wrong in a job, and decides whether the script or the target is to blame. */
#pragma once

#include "worker/script/users/fiber.h"

/* These record an error with its place and traceback, and return how it ends the job. */
job_end_t errors_report(fiber_t *fiber, const char *message);
job_end_t errors_report_raised(fiber_t *fiber); /* the one on top of its stack */

/* The fiber that was running when the sandbox ran out of memory. */
void errors_report_memory(fiber_t *fiber);

/* u:fail, called in that coroutine: a failure that belongs to no request. */
void errors_record_failure(fiber_t *fiber, lua_State *lua, view_t message);

void errors_record_script_error(runtime_t *runtime, const char *message, const char *traceback);

/* The calls under way in a coroutine, innermost first. The caller frees the text. */
char *errors_traceback(lua_State *lua);
