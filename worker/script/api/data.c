#include "worker/script/api/data.h"

#include "worker/script/users/binding.h"
#include "worker/script/users/fiber.h"

#define ROW_TYPE "throng.row"

typedef struct {
    ticket_waiter_t waiter;
    tickets_t *tickets;
    size_t file;
} row_wait_t;

static char *fold_case(lua_State *lua, int index)
{
    view_t name = lua_type(lua, index) == LUA_TSTRING ? binding_view(lua, index) : (view_t){0};
    if (!name.data || !g_utf8_validate_len(name.data, name.length, NULL))
        return NULL;
    return g_utf8_casefold(name.data, (gssize)name.length);
}

/* A row's __index: the one column whose name differs only in letter case, or nil. */
static int find_column(lua_State *lua)
{
    luaL_checktype(lua, 1, LUA_TTABLE);
    lua_settop(lua, 3);
    g_autofree char *wanted = fold_case(lua, 2);
    int matches = 0;
    for (lua_pushnil(lua); wanted && lua_next(lua, 1); lua_pop(lua, 1)) {
        g_autofree char *name = fold_case(lua, -2);
        if (g_strcmp0(name, wanted) == 0) {
            lua_copy(lua, -1, 3);
            matches++;
        }
    }
    lua_settop(lua, 3);
    return matches == 1;
}

static void push_row(lua_State *lua, table_t *table, size_t row)
{
    size_t columns = table_column_count(table);
    const view_t *cells = table_row(table, row);
    lua_createtable(lua, 0, (int)columns);
    for (size_t column = 0; column < columns; column++) {
        lua_pushlstring(lua, cells[column].data ? cells[column].data : "", cells[column].length);
        lua_setfield(lua, -2, table_column_name(table, column));
    }
    luaL_setmetatable(lua, ROW_TYPE);
}

/* Once its group is ending, a user's rows are no longer part of the planned load. */
static void record_no_row(const user_t *user, const plan_data_t *data, const char *text)
{
    if (user->deadline == NEVER && user->state != USER_STOPPING)
        recorder_record_incident(user->runtime->config.stats,
                                 data->may_run_out ? INCIDENT_LAST_ROW : INCIDENT_NO_ROW,
                                 user->spec.group, view_of(data->where), view_of(text));
}

static job_end_t run_out(user_t *user, const plan_data_t *data)
{
    runtime_t *runtime = user->runtime;
    user->used_up_rows = data->mode == DATA_ONCE;
    g_autofree char *text = data->mode == DATA_PER_USER
                                ? g_strdup_printf("%s has no row for user ids above %zu",
                                                  data->path, table_row_count(data->table))
                                : g_strdup_printf("%s has no rows left", data->path);
    runtime_note(runtime, NOTE_DETAIL, "%s", text);
    record_no_row(user, data, text);
    if (data->stops_test)
        runtime_request_stop(runtime, STOP_FOR_ROWS, text);
    return JOB_OUT_OF_ROWS;
}

static void on_served(ticket_waiter_t *waiter, int64_t ticket)
{
    fiber_t *fiber = FIBER_OF_WAIT_STATE(waiter);
    runtime_t *runtime = fiber->user->runtime;
    const plan_data_t *data = &runtime->plan->data[FIBER_WAIT_STATE(fiber, row_wait_t)->file];
    if (ticket == TICKET_NONE_LEFT) {
        fiber_abandon(fiber, run_out(fiber->user, data));
        return;
    }
    push_row(fiber->lua, data->table, (size_t)ticket);
    fiber_wake(fiber, 1);
}

static int64_t take_ticket(fiber_t *fiber, size_t file)
{
    const runtime_hooks_t *hooks = &fiber->user->runtime->config.hooks;
    row_wait_t *wait = FIBER_WAIT_STATE(fiber, row_wait_t);
    *wait = (row_wait_t){{.served = on_served}, hooks->rows(hooks->context, file), file};
    return tickets_take(wait->tickets, &wait->waiter);
}

static void cancel_ticket(fiber_t *fiber)
{
    row_wait_t *wait = FIBER_WAIT_STATE(fiber, row_wait_t);
    tickets_cancel(wait->tickets, &wait->waiter);
}

static const fiber_wait_t WAITING_FOR_ROW = {cancel_ticket, .sends = false};

/* A row's number, or what tickets_take returns when there is none. */
static int64_t choose_row(fiber_t *fiber, size_t file)
{
    runtime_t *runtime = fiber->user->runtime;
    const plan_data_t *data = &runtime->plan->data[file];
    size_t count = table_row_count(data->table);
    if (count == 0)
        return TICKET_NONE_LEFT;
    switch (data->mode) {
    case DATA_CYCLE:
        return (int64_t)(runtime->next_rows[file]++ % count);
    case DATA_RANDOM:
        return (int64_t)rng_below(&runtime->rng, count);
    case DATA_PER_USER:
        return fiber->user->spec.id <= count ? (int64_t)fiber->user->spec.id - 1 : TICKET_NONE_LEFT;
    default:
        return take_ticket(fiber, file);
    }
}

static int csv_next(lua_State *lua)
{
    fiber_t *fiber = fiber_running(lua);
    runtime_t *runtime = fiber->user->runtime;
    const size_t *file = luaL_testudata(lua, 1, SCENARIO_DATA_TYPE);
    if (!file)
        binding_raise(lua, "call next with a colon, as in accounts:next(u)");
    if (!lua_isnoneornil(lua, 2) && lua_touserdata(lua, 2) != fiber->user)
        binding_raise(lua, "next takes the running user, as in accounts:next(u)");
    const plan_data_t *data = &runtime->plan->data[*file];
    if (data->mode == DATA_ONCE)
        fiber_check_can_wait(fiber, lua, "next on a \"once\" file");
    int64_t row = choose_row(fiber, *file);
    if (row == TICKET_PENDING)
        return fiber_wait(fiber, &WAITING_FOR_ROW);
    if (row == TICKET_NONE_LEFT)
        return fiber_end(fiber, lua, run_out(fiber->user, data));
    push_row(lua, data->table, (size_t)row);
    return 1;
}

void data_register(runtime_t *runtime)
{
    const runtime_config_t *config = &runtime->config;
    runtime->next_rows = g_new(size_t, runtime->plan->data_count);
    for (size_t i = 0; i < runtime->plan->data_count; i++)
        runtime->next_rows[i] = config->worker_index *
                                table_row_count(runtime->plan->data[i].table) /
                                MAX(config->worker_count, 1);
    luaL_getmetatable(runtime->lua, SCENARIO_DATA_TYPE);
    binding_set_functions(runtime, (const luaL_Reg[]){{"next", csv_next}, {NULL, NULL}});
    luaL_newmetatable(runtime->lua, ROW_TYPE);
    binding_set_functions(runtime, (const luaL_Reg[]){{"__index", find_column}, {NULL, NULL}});
    lua_pop(runtime->lua, 2);
}
