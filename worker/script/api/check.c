#include "worker/script/api/check.h"

#include "worker/script/html/page.h"
#include "worker/script/users/binding.h"
#include "worker/script/users/fiber.h"

#define USAGE "as in r:check(r.status == 201, \"is 201\")"

enum { CONDITION = 2, LABEL = 3, CACHED_CHECKS = 512 };

/* Lua keeps one copy of each string, so an address picks the slot without any hashing. */
typedef struct {
    const char *address; /* of the label, or else of the file's name */
    int line;            /* 0 with a label */
    GString *label;      /* since another may come to have its address */
    recorder_check_t *counts;
} cached_check_t;

struct checks {
    cached_check_t cache[CACHED_CHECKS];
};

checks_t *checks_new(void)
{
    return g_new0(checks_t, 1);
}

void checks_destroy(checks_t **self)
{
    for (size_t i = 0; *self && i < CACHED_CHECKS; i++)
        if ((*self)->cache[i].label)
            g_string_free((*self)->cache[i].label, TRUE);
    g_clear_pointer(self, g_free);
}

static cached_check_t *slot_of(const runtime_t *runtime, const char *address, int line)
{
    return &runtime->checks->cache[(((uintptr_t)address >> 4) + (unsigned)line) % CACHED_CHECKS];
}

static recorder_check_t *find_by_label(const runtime_t *runtime, view_t label)
{
    cached_check_t *slot = slot_of(runtime, label.data, 0);
    if (slot->address == label.data && slot->line == 0 &&
        view_equal(label, (view_t){slot->label->str, slot->label->len}))
        return slot->counts;
    GString *copy = slot->label ? g_string_truncate(slot->label, 0) : g_string_new(NULL);
    *slot =
        (cached_check_t){label.data, 0, g_string_append_len(copy, label.data, (gssize)label.length),
                         recorder_check(runtime->config.stats, label)};
    return slot->counts;
}

static recorder_check_t *find_by_place(const runtime_t *runtime, lua_State *lua)
{
    lua_Debug caller;
    cached_check_t *slot = NULL;
    for (int level = 1; !slot && lua_getstack(lua, level, &caller); level++)
        if (lua_getinfo(lua, "Sl", &caller) && caller.source[0] == '@' && caller.currentline > 0)
            slot = slot_of(runtime, caller.source, caller.currentline);
    /* A task that ends in `return r:check(...)` leaves no frame. */
    if (!slot)
        return find_by_label(runtime, view_of(runtime->running ? runtime->running->job.name : ""));
    if (slot->address != caller.source || slot->line != caller.currentline) {
        g_autofree char *where = sandbox_where(lua);
        *slot = (cached_check_t){caller.source, caller.currentline, slot->label,
                                 recorder_check(runtime->config.stats, view_of(where))};
    }
    return slot->counts;
}

/* As other tools take their checks: { ["is 200"] = function(r) ... end }. */
static bool is_table_of_functions(lua_State *lua)
{
    int top = lua_gettop(lua);
    lua_pushnil(lua);
    bool is = lua_next(lua, CONDITION) && lua_isfunction(lua, -1);
    lua_settop(lua, top);
    return is;
}

/* { condition, "label" } or { ["is 200"] = condition }. Decoded JSON is seldom either: its lists
 * have a metatable, and its keys no spaces. */
static bool is_table_with_label(lua_State *lua)
{
    int top = lua_gettop(lua);
    bool is = false;
    if (!lua_getmetatable(lua, CONDITION)) {
        lua_rawgeti(lua, CONDITION, 1);
        lua_rawgeti(lua, CONDITION, 2);
        is = lua_type(lua, -2) != LUA_TSTRING && lua_type(lua, -1) == LUA_TSTRING;
        lua_pushnil(lua);
        is = is || (lua_next(lua, CONDITION) && lua_isboolean(lua, -1) &&
                    lua_type(lua, -2) == LUA_TSTRING && strchr(lua_tostring(lua, -2), ' '));
    }
    lua_settop(lua, top);
    return is;
}

/* Refuses the ways of writing a check so that it could never fail. The wording keeps these from
 * being put down to an earlier failure. */
static void refuse_mistakes(lua_State *lua, int condition, int label)
{
    if (condition == LUA_TFUNCTION || (condition == LUA_TTABLE && is_table_of_functions(lua)))
        binding_raise(lua,
                      "a function is always true, so this check could never fail; give its "
                      "result, %s",
                      USAGE);
    if (condition == LUA_TTABLE && label == LUA_TNONE && is_table_with_label(lua))
        binding_raise(lua,
                      "a table is always true, so this check could never fail; give the condition "
                      "and the label without braces, %s",
                      USAGE);
    if (label == LUA_TSTRING || label == LUA_TNONE ||
        (label == LUA_TNIL && condition != LUA_TSTRING))
        return;
    if (condition == LUA_TSTRING)
        binding_raise(lua, "a check takes its condition first and its label second, %s", USAGE);
    binding_raise(lua, "the label of a check must be text, %s%s", USAGE,
                  label == LUA_TNUMBER && condition == LUA_TNUMBER
                      ? "; find returns two numbers, so give it a label"
                      : "");
}

static void push_default_message(lua_State *lua)
{
    char message[LUA_IDSIZE + 32];
    char *where = sandbox_where(lua);
    g_snprintf(message, sizeof message, "check failed%s%s", where ? " at " : "",
               where ? where : "");
    g_free(where);
    lua_pushstring(lua, message);
}

static void count_failure(runtime_t *runtime, lua_State *lua, recorder_check_t *counts)
{
    const sample_ref_t *request = binding_object(lua, 1, &runtime->reply_types[false]);
    request = request ? request : binding_object(lua, 1, &runtime->reply_types[true]);
    recorder_fail_check(runtime->config.stats, counts, fiber_running(lua)->user->spec.group,
                        request ? request->row : NULL,
                        request && request->sample.failure == FAILURE_NONE);
}

static bool is_no_match(lua_State *lua)
{
    if (lua_objlen(lua, CONDITION) > 0 || !lua_getmetatable(lua, CONDITION))
        return false;
    luaL_getmetatable(lua, NO_MATCH_TYPE);
    bool is = lua_rawequal(lua, -1, -2);
    lua_pop(lua, 2);
    return is;
}

bool check_holds(lua_State *lua, stream_row_t *stream)
{
    runtime_t *runtime = binding_runtime(lua);
    int condition = lua_type(lua, CONDITION), label = lua_type(lua, LABEL);
    refuse_mistakes(lua, condition, label);
    recorder_check_t *counts = label == LUA_TSTRING
                                   ? find_by_label(runtime, binding_view(lua, LABEL))
                                   : find_by_place(runtime, lua);
    /* The only light userdata that a script can have is JSON's null. */
    if (lua_toboolean(lua, CONDITION) && condition != LUA_TLIGHTUSERDATA &&
        (condition != LUA_TTABLE || !is_no_match(lua))) {
        recorder_pass_check(counts);
        return true;
    }
    lua_settop(lua, LABEL);
    if (label != LUA_TSTRING)
        push_default_message(lua);
    if (stream)
        stream_row_fail_check(stream, counts);
    else
        count_failure(runtime, lua, counts);
    return false;
}
