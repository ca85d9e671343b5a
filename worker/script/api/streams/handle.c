#include "worker/script/api/streams/handle.h"

#include "worker/script/api/http/body.h"
#include "worker/script/api/http/reply.h"

enum { MAX_OPEN_STREAMS = 100 };

typedef struct handle_wait {
    loop_timer_t timer;
    LIST_ENTRY(handle_wait) link;
    handle_t *handle;
    handle_wait_spec_t spec;
    unanswered_t unanswered; /* if it has a row */
} handle_wait_t;

/* It may run after the runtime is gone, when the stream is too. */
static int collect(lua_State *lua)
{
    handle_t *self = lua_touserdata(lua, 1);
    message_stream_destroy(&self->stream);
    bodies_count(lua_touserdata(lua, lua_upvalueindex(1)), -(int64_t)self->counted_bytes);
    return 0;
}

void handles_register(runtime_t *runtime, lua_State *lua)
{
    lua_newtable(lua);
    lua_pushlightuserdata(lua, runtime->bodies);
    lua_pushcclosure(lua, collect, 1);
    lua_setfield(lua, -2, "__gc");
    runtime->stream_type = binding_new_type(lua);
}

/* An unread inbox is now kept only by the script, so it counts as the script's. */
static void drop_anchor(handle_t *self)
{
    lua_State *lua = self->runtime->lua;
    loop_task_cancel(&self->stream->task);
    self->counted_bytes = self->stream->inbox.bytes;
    bodies_count(self->runtime->bodies, (int64_t)self->counted_bytes);
    LIST_REMOVE(self, link);
    luaL_unref(lua, LUA_REGISTRYINDEX, self->lent);
    luaL_unref(lua, LUA_REGISTRYINDEX, self->anchor);
    self->anchor = LUA_NOREF;
}

void handles_destroy(runtime_t *runtime)
{
    for (handle_t *self; (self = LIST_FIRST(&runtime->streams));) {
        LIST_REMOVE(self, link);
        message_stream_destroy(&self->stream);
    }
}

/* No script is waiting for this one, so it is recorded as if by a job of its own. */
static void record_late_opening(handle_t *self)
{
    if (!self->stream->opening || self->opener)
        return;
    runtime_t *runtime = self->runtime;
    fiber_t job = {.user = self->user};
    TAILQ_INIT(&job.pending);
    reply_push(runtime->lua, &job, self->opening_row, self->stream->opening, true);
    pending_samples_release(runtime->pending_samples, &job.pending);
    lua_pop(runtime->lua, 1);
    message_stream_drop_opening(self->stream);
}

void handle_close(handle_t *self, int status, view_t reason)
{
    message_stream_close(self->stream, status, reason);
    record_late_opening(self);
    closable_remove(&self->closable);
}

static void close_for_user(closable_t *closable)
{
    handle_t *self = LOOP_OWNER(closable, handle_t, closable);
    self->is_closed_for_user = self->stream->state == STREAM_OPEN;
    handle_close(self, 0, (view_t){0});
}

static void finish_opening(handle_t *self)
{
    fiber_t *fiber = g_steal_pointer(&self->opener);
    call_t *call = FIBER_WAIT_STATE(fiber, call_t);
    unanswered_end(&call->unanswered, call->row, &fiber->user->unanswered, handle_now(self));
    const http_reply_t *reply = self->stream->opening;
    lua_State *lua = fiber->lua;
    lua_rawgeti(lua, LUA_REGISTRYINDEX, self->anchor);
    lua_getfenv(lua, -1);
    lua_rawgeti(lua, -1, 1);
    lua_replace(lua, -2);
    bool is_ok = !reply || reply_push(lua, fiber, self->opening_row, reply,
                                      reply->status >= STATUS_GRPC ||
                                          expectation_holds(&call->expect, reply->status));
    message_stream_drop_opening(self->stream);
    self->has_told_failure = !is_ok;
    if (!is_ok)
        handle_close(self, 0, (view_t){0});
    if (!is_ok && fiber_ends_on_failure(fiber))
        fiber_abandon(fiber, JOB_GAVE_UP);
    else
        fiber_wake(fiber, reply ? 3 : 2);
}

static void stop_waiting(handle_wait_t *wait, const fiber_t *fiber)
{
    loop_t *loop = fiber->user->runtime->config.loop;
    LIST_REMOVE(wait, link);
    loop_timer_stop(loop, &wait->timer);
    if (wait->spec.row)
        unanswered_end(&wait->unanswered, wait->spec.row, &fiber->user->unanswered, loop_now(loop));
}

void handle_record_held(handle_t *self, fiber_t *fiber, usec_t begun_at)
{
    usec_t now = handle_now(self);
    if (self->stream->failure != FAILURE_TIMEOUT && now - begun_at <= DELTA_SHORTEST_HANG)
        return;
    usec_t held = fiber_hold(fiber, begun_at, now);
    if (held > 0)
        stream_row_held(self->stream->row, held);
}

static void wake(loop_timer_t *timer)
{
    fiber_t *fiber = FIBER_OF_WAIT_STATE(timer);
    handle_wait_t *wait = FIBER_WAIT_STATE(fiber, handle_wait_t);
    const message_stream_t *stream = wait->handle->stream;
    stop_waiting(wait, fiber);
    if (!wait->spec.row && stream->state > STREAM_OPEN && stream->failure != FAILURE_NONE &&
        stream->failure != FAILURE_CHECK)
        handle_record_held(wait->handle, fiber, wait->spec.begun_at);
    lua_pushboolean(fiber->lua, false);
    lua_pushnumber(fiber->lua, wait->spec.resume);
    fiber_wake(fiber, 2);
}

/* Those that wait again join the handle's list afresh, and so are not woken twice. */
static void wake_all(handle_t *self)
{
    LIST_HEAD(, handle_wait) waits = {LIST_FIRST(&self->waits)};
    if (LIST_EMPTY(&waits))
        return;
    LIST_FIRST(&waits)->link.le_prev = &waits.lh_first;
    LIST_INIT(&self->waits);
    while (!LIST_EMPTY(&waits))
        wake(&LIST_FIRST(&waits)->timer);
}

static void on_changed(void *owner)
{
    handle_t *self = owner;
    message_stream_t *stream = self->stream;
    if (self->opener && stream->state != STREAM_OPENING)
        finish_opening(self);
    else if (closable_is_listed(&self->closable))
        record_late_opening(self);
    if (stream->state > STREAM_ENDED)
        closable_remove(&self->closable);
    wake_all(self);
    if (stream->state == STREAM_RELEASED && LIST_EMPTY(&self->waits))
        drop_anchor(self);
}

static size_t count_open(const user_t *user, bool catches_up)
{
    size_t count = 0;
    for (closable_t *at = LIST_FIRST(&user->closables); at; at = LIST_NEXT(at, link)) {
        message_stream_t *stream = LOOP_OWNER(at, handle_t, closable)->stream;
        if (catches_up)
            message_stream_catch_up(stream);
        count += stream->state <= STREAM_OPEN;
    }
    return count;
}

handle_t *handle_push(lua_State *lua, user_t *user)
{
    if (count_open(user, false) >= MAX_OPEN_STREAMS && count_open(user, true) >= MAX_OPEN_STREAMS)
        binding_raise(lua, "a user has at most %d streams open; close those that it is done with",
                      MAX_OPEN_STREAMS);
    handle_t *self = lua_newuserdata(lua, sizeof *self);
    *self = (handle_t){.closable.close = close_for_user, .runtime = user->runtime, .user = user};
    lua_rawgeti(lua, LUA_REGISTRYINDEX, user->runtime->stream_type.reference);
    lua_setmetatable(lua, -2);
    return self;
}

stream_setup_t handle_setup(handle_t *self, const stream_limits_t *limits)
{
    return (stream_setup_t){self->runtime->config.loop, *limits, on_changed, self};
}

static void cancel_opening(fiber_t *fiber)
{
    call_t *call = FIBER_WAIT_STATE(fiber, call_t);
    handle_t *self = call->owner;
    message_stream_t *stream = self->stream;
    unanswered_end(&call->unanswered, call->row, &fiber->user->unanswered, handle_now(self));
    bool is_waiting = stream->state == STREAM_OPENING;
    usec_t waited = is_waiting ? loop_now(stream->setup.loop) - stream->begun_at : 0;
    if (is_waiting && stream->call)
        waited = http_cancel(g_steal_pointer(&stream->call));
    fiber_record_interrupted(fiber, self->opening_row, call->unanswered.sent_at, waited);
    message_stream_close(stream, 0, (view_t){0});
    message_stream_drop_opening(stream);
    closable_remove(&self->closable);
    self->opener = NULL;
}

int handle_await_opening(handle_t *self, fiber_t *fiber, lua_State *lua, view_t name)
{
    static const fiber_wait_t opening = {cancel_opening, .sends = true};
    call_t *call = FIBER_WAIT_STATE(fiber, call_t);
    message_stream_t *stream = self->stream;
    call->owner = self;
    stream->call = call->in_flight;
    stream->row = recorder_stream_row(self->runtime->config.stats, self->user->spec.group,
                                      view_of(stream->protocol->name), name);
    self->opener = fiber;
    self->opening_row = call->row;
    self->lent = call->lent;
    lua_createtable(lua, 1, 0);
    lua_pushlstring(lua, name.data, name.length);
    lua_rawseti(lua, -2, 1);
    lua_setfenv(lua, -2);
    self->anchor = luaL_ref(lua, LUA_REGISTRYINDEX);
    LIST_INSERT_HEAD(&self->runtime->streams, self, link);
    LIST_INSERT_HEAD(&self->user->closables, &self->closable, link);
    return fiber_wait(fiber, &opening);
}

handle_t *handle_check(lua_State *lua, fiber_t **fiber)
{
    *fiber = fiber_running(lua);
    handle_t *self = binding_object(lua, 1, &binding_runtime(lua)->stream_type);
    if (!self)
        binding_raise(lua, "call the methods of a stream with a colon, as in s:receive()");
    if (self->user != (*fiber)->user)
        binding_raise(lua, "this stream belongs to another user; keep it in u.vars");
    return self;
}

static void cancel_wait(fiber_t *fiber)
{
    handle_wait_t *wait = FIBER_WAIT_STATE(fiber, handle_wait_t);
    const message_stream_t *stream = wait->handle->stream;
    usec_t now = handle_now(wait->handle), begun_at = wait->spec.begun_at;
    /* Later silence says nothing of the server: the users that fed the stream have stopped too. */
    usec_t judged_until = MIN(now, fiber->user->told_to_stop_at);
    stop_waiting(wait, fiber);
    if (wait->spec.row)
        fiber_record_interrupted(fiber, wait->spec.row, begun_at, now - begun_at);
    else if (wait->spec.is_untimed && stream->state == STREAM_OPEN &&
             stream->failure == FAILURE_NONE)
        stream_row_cut_off(stream->row, judged_until - MAX(begun_at, stream->received_at));
}

int handle_wait(handle_t *self, fiber_t *fiber, lua_State *lua, const handle_wait_spec_t *spec)
{
    static const fiber_wait_t listening = {cancel_wait, .sends = false};
    static const fiber_wait_t calling = {cancel_wait, .sends = true};
    fiber_check_can_wait(fiber, lua, "a stream");
    handle_wait_t *wait = FIBER_WAIT_STATE(fiber, handle_wait_t);
    *wait = (handle_wait_t){.timer.fire = wake, .handle = self, .spec = *spec};
    LIST_INSERT_HEAD(&self->waits, wait, link);
    if (spec->row)
        unanswered_begin(&wait->unanswered, spec->row, &fiber->user->unanswered, spec->begun_at,
                         handle_now(self));
    if (spec->deadline < NEVER)
        loop_timer_start(self->runtime->config.loop, &wait->timer, spec->deadline);
    self->sends_in_a_row = 0;
    return fiber_wait(fiber, spec->row ? &calling : &listening);
}
