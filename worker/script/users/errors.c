#include "worker/script/users/errors.h"

#include <lauxlib.h>

#include "worker/script/users/shared.h"
#include "worker/script/users/transactions.h"

enum { MAX_FRAMES = 20, MAX_MESSAGE_LENGTH = 2000 };

/* How Lua and the runtime word the use of a value that is nil, or JSON's null. */
static const char *const MISSING_VALUE_SIGNS[] = {
    "a nil value",       "got nil",      "with nil",         "compare nil",
    "index is nil",      "value (nil)",  "got no value",     "got null",
    "a userdata value",  "got userdata", "compare userdata", "with userdata",
    "interval is empty", "'for' limit",  "'for' initial",    NULL,
};

static const char *const WRONG_TYPE_SIGNS[] = {
    "attempt to index",
    "attempt to concatenate",
    "attempt to compare",
    "attempt to get length",
    "attempt to perform arithmetic",
    "table expected",
    NULL,
};

char *errors_traceback(lua_State *lua)
{
    GString *text = g_string_new(NULL);
    lua_Debug frame;
    for (int level = 0; level < MAX_FRAMES && lua_getstack(lua, level, &frame); level++) {
        lua_getinfo(lua, "Sln", &frame);
        if (frame.currentline <= 0 || frame.source[0] != '@')
            continue;
        if (text->len == 0)
            g_string_append(text, "stack traceback:");
        g_string_append_printf(text, "\n  %s:%d: in ", frame.source + 1, frame.currentline);
        if (frame.name)
            g_string_append_printf(text, "function '%s'", frame.name);
        else
            g_string_append_printf(text, "the function at line %d", frame.linedefined);
    }
    return g_string_free(text, FALSE);
}

void errors_record_script_error(runtime_t *runtime, const char *message, const char *traceback)
{
    recorder_record_script_error(runtime->config.stats, view_of(message), view_of(traceback));
    runtime_note(runtime, NOTE_SCRIPT_ERROR, "%s\n%s", message, traceback);
}

static void count_failure(const fiber_t *fiber, view_t message)
{
    runtime_t *runtime = fiber->user->runtime;
    recorder_record_user_failure(runtime->config.stats, view_of(fiber->job.name), message);
    runtime_note(runtime, NOTE_FAILURE, "%.*s", (int)message.length, message.data);
}

static bool starts_with_place(const char *message)
{
    for (const char *colon = message; (colon = strchr(colon, ':')) && colon[1] != ' '; colon++) {
        size_t digits = strspn(colon + 1, "0123456789");
        if (digits > 0 && g_str_has_prefix(colon + 1 + digits, ": "))
            return true;
    }
    return false;
}

/* A tail call leaves no frame behind, and then the job's function is the nearest place known. */
static char *find_place(const fiber_t *fiber, lua_State *thread)
{
    char *where = sandbox_where(thread);
    if (!where) {
        lua_State *lua = fiber->user->runtime->lua;
        lua_Debug function;
        lua_rawgeti(lua, LUA_REGISTRYINDEX, fiber->job.function);
        lua_getinfo(lua, ">S", &function);
        where = g_strdup_printf("%s:%d", function.short_src, function.linedefined);
    }
    return where;
}

static char *add_place(const fiber_t *fiber, const char *message)
{
    if (starts_with_place(message))
        return g_strndup(message, MAX_MESSAGE_LENGTH);
    g_autofree char *where = find_place(fiber, fiber->lua);
    return g_strdup_printf("%s: %.*s", where, MAX_MESSAGE_LENGTH, message);
}

void errors_record_failure(fiber_t *fiber, lua_State *lua, view_t message)
{
    user_t *user = fiber->user;
    g_autofree char *where = find_place(fiber, lua);
    g_autofree char *placed = g_strdup_printf(
        "%s: %.*s", where, (int)MIN(message.length, MAX_MESSAGE_LENGTH), message.data);
    count_failure(fiber, message);
    if (user->state == USER_ITERATING)
        user_note_own_failure(user, placed);
    else if (fiber->failures == 0)
        recorder_record_incident(user->runtime->config.stats,
                                 fiber->job.kind == JOB_ON_START ? INCIDENT_ON_START
                                                                 : INCIDENT_HOOK,
                                 user->spec.group, view_of(fiber->job.name), view_of(placed));
}

static job_end_t report(fiber_t *fiber, const char *message, const char *traceback)
{
    g_autofree char *placed = add_place(fiber, message);
    g_autofree char *own = traceback ? NULL : errors_traceback(fiber->lua);
    errors_record_script_error(fiber->user->runtime, placed, traceback ? traceback : own);
    return JOB_RAISED;
}

job_end_t errors_report(fiber_t *fiber, const char *message)
{
    return report(fiber, message, NULL);
}

static bool has_sign(const char *message, const char *const *signs)
{
    for (; *signs; signs++) {
        if (strstr(message, *signs))
            return true;
    }
    return false;
}

/* A script is not wrong to expect what a working target would have given it. A value may be
 * missing long after the failure, but one of the wrong type comes from the failed reply itself. */
static bool is_caused_by_target(const fiber_t *fiber, const char *message)
{
    const user_t *user = fiber->user;
    if (!user->had_failure && !shared_is_incomplete(user->runtime->shared))
        return false;
    if (strstr(message, "attempt to call"))
        return false;
    return has_sign(message, MISSING_VALUE_SIGNS) ||
           (fiber->failures > 0 && has_sign(message, WRONG_TYPE_SIGNS));
}

job_end_t errors_report_raised(fiber_t *fiber)
{
    lua_State *lua = fiber->lua;
    g_autofree char *message =
        lua_isstring(lua, -1)
            ? g_strndup(lua_tostring(lua, -1), MAX_MESSAGE_LENGTH)
            : g_strdup_printf("error raised with a %s, not a message", luaL_typename(lua, -1));
    if (!lua_isstring(lua, -1) || !is_caused_by_target(fiber, message))
        return report(fiber, message, transactions_traceback(fiber->transactions, message));
    g_autofree char *placed = add_place(fiber, message);
    g_autofree char *explained = g_strconcat("after an earlier failure: ", placed, NULL);
    count_failure(fiber, view_of(explained));
    /* Outside an iteration it is left to the earlier failure, and to any shortfall. */
    if (fiber->user->state == USER_ITERATING)
        user_note_own_failure(fiber->user, placed);
    return JOB_GAVE_UP;
}

void errors_report_memory(fiber_t *fiber)
{
    g_autofree char *message = sandbox_describe_error(fiber->user->runtime->sandbox, fiber->lua);
    errors_report(fiber, message);
}
