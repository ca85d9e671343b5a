#include "worker/script/users/transactions.h"

#include "worker/script/users/binding.h"
#include "worker/script/users/errors.h"

enum { MAX_DEPTH = 32 };

/* In Lua, because a coroutine cannot yield through a call made from C. */
static const char METHOD[] = "local xpcall, open, trace, close = ...\n"
                             "return function(u, name, fn, ...)\n"
                             "  open(u, name, fn)\n"
                             "  return close(xpcall(fn, trace, u, ...))\n"
                             "end";

typedef struct {
    char *name;
    usec_t started_at;
    uint64_t failures_before;
} transaction_t;

struct transactions {
    GArray *open;
    char *message, *traceback; /* of the last error to pass through one */
};

static void clear_transaction(void *transaction)
{
    g_free(((transaction_t *)transaction)->name);
}

static int open_transaction(lua_State *lua)
{
    fiber_t *fiber = fiber_of_user(lua);
    view_t name = binding_string(lua, 2, "the name of a transaction");
    if (!lua_isfunction(lua, 3))
        binding_raise_type(lua, 3, "the body of a transaction", "a function");
    if (lua != fiber->lua)
        binding_raise(lua, "u:transaction cannot run inside a coroutine of the script's own");
    if (!fiber->transactions) {
        fiber->transactions = g_new0(transactions_t, 1);
        fiber->transactions->open = g_array_new(FALSE, FALSE, sizeof(transaction_t));
        g_array_set_clear_func(fiber->transactions->open, clear_transaction);
    }
    if (fiber->transactions->open->len == MAX_DEPTH)
        binding_raise(lua, "transactions nest at most %d deep", MAX_DEPTH);
    transaction_t transaction = {g_strdup(name.data), loop_now(fiber->user->runtime->config.loop),
                                 fiber->failures};
    g_array_append_val(fiber->transactions->open, transaction);
    return 0;
}

static void close_innermost(fiber_t *fiber, bool broke_off)
{
    runtime_t *runtime = fiber->user->runtime;
    GArray *open = fiber->transactions->open;
    const transaction_t *last = &g_array_index(open, transaction_t, open->len - 1);
    usec_t duration = loop_now(runtime->config.loop) - last->started_at;
    bool failed = broke_off || fiber->failures > last->failures_before;
    recorder_record_transaction(runtime->config.stats, view_of(last->name), duration, failed);
    runtime_note(runtime, NOTE_DETAIL, "transaction %s %s in %.1f ms", last->name,
                 failed ? "failed" : "passed", (double)duration / MILLISECOND);
    g_array_set_size(open, open->len - 1);
}

/* Keeps the traceback, which is gone by the time that the error is raised again. */
static int trace_error(lua_State *lua)
{
    const fiber_t *fiber = binding_runtime(lua)->running;
    transactions_t *self = fiber ? fiber->transactions : NULL;
    if (self && lua_type(lua, 1) == LUA_TSTRING &&
        !transactions_traceback(self, lua_tostring(lua, 1))) {
        g_free(self->message);
        g_free(self->traceback);
        self->message = g_strdup(lua_tostring(lua, 1));
        self->traceback = errors_traceback(lua);
    }
    return 1;
}

static int close_transaction(lua_State *lua)
{
    fiber_t *fiber = fiber_running(lua);
    bool returned = lua_toboolean(lua, 1);
    if (lua == fiber->lua)
        close_innermost(fiber, !returned);
    return returned ? lua_gettop(lua) - 1 : lua_error(lua);
}

void transactions_push_method(runtime_t *runtime)
{
    static const lua_CFunction parts[] = {open_transaction, trace_error, close_transaction};
    lua_State *lua = runtime->lua;
    luaL_loadbuffer(lua, METHOD, sizeof METHOD - 1, "=transaction");
    lua_pushliteral(lua, "xpcall");
    lua_rawget(lua, LUA_GLOBALSINDEX);
    for (size_t i = 0; i < G_N_ELEMENTS(parts); i++) {
        lua_pushlightuserdata(lua, runtime);
        lua_pushcclosure(lua, parts[i], 1);
    }
    lua_call(lua, 1 + G_N_ELEMENTS(parts), 1);
}

void transactions_close_all(fiber_t *fiber)
{
    /* One that found no row to work on is neither a success nor a failure. */
    while (fiber->end != JOB_OUT_OF_ROWS && fiber->transactions->open->len > 0)
        close_innermost(fiber, fiber->end != JOB_STOPPED);
}

void transactions_record_held(const fiber_t *fiber, usec_t now)
{
    for (guint i = 0; fiber->transactions && i < fiber->transactions->open->len; i++) {
        const transaction_t *open = &g_array_index(fiber->transactions->open, transaction_t, i);
        recorder_record_held_transaction(fiber->user->runtime->config.stats, view_of(open->name),
                                         now - open->started_at);
    }
}

const char *transactions_traceback(const transactions_t *self, const char *message)
{
    return self && g_strcmp0(self->message, message) == 0 ? self->traceback : NULL;
}

void transactions_destroy(transactions_t **self)
{
    transactions_t *transactions = g_steal_pointer(self);
    if (!transactions)
        return;
    g_array_unref(transactions->open);
    g_free(transactions->message);
    g_free(transactions->traceback);
    g_free(transactions);
}
