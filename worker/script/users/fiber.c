#include "worker/script/users/fiber.h"

#include "worker/script/users/binding.h"
#include "worker/script/users/errors.h"
#include "worker/script/users/transactions.h"

enum { MAX_IDLE_FIBERS = 4096 };

static const char *const HEADINGS[] = {
    [JOB_ON_START] = "", [JOB_TASK] = "task ", [JOB_STEP] = "step ",
    [JOB_WAIT] = "",     [JOB_ON_STOP] = "",
};

static void drop_coroutine(fiber_t *self, runtime_t *runtime)
{
    if (self->lua)
        luaL_unref(runtime->lua, LUA_REGISTRYINDEX, self->reference);
    self->lua = NULL;
}

static void free_fiber(fiber_t *self, runtime_t *runtime)
{
    drop_coroutine(self, runtime);
    g_free(self);
}

static fiber_t *take_idle(runtime_t *runtime)
{
    fiber_t *self = LIST_FIRST(&runtime->idle_fibers);
    LIST_REMOVE(self, link);
    runtime->idle_fiber_count--;
    return self;
}

void fiber_free_idle(runtime_t *runtime)
{
    while (runtime->idle_fiber_count > 0)
        free_fiber(take_idle(runtime), runtime);
}

static fiber_t *acquire(user_t *user)
{
    runtime_t *runtime = user->runtime;
    fiber_t *self = runtime->idle_fiber_count > 0 ? take_idle(runtime) : g_new0(fiber_t, 1);
    if (!self->lua) {
        self->lua = lua_newthread(runtime->lua);
        self->reference = luaL_ref(runtime->lua, LUA_REGISTRYINDEX);
    }
    self->user = user;
    self->failures = 0;
    self->end = JOB_RETURNED;
    TAILQ_INIT(&self->pending);
    LIST_INSERT_HEAD(&user->fibers, self, link);
    return self;
}

static void release(fiber_t *self)
{
    runtime_t *runtime = self->user->runtime;
    self->user->iteration.request_failed |= self->failures > 0;
    pending_samples_hold_lines(runtime->pending_samples, &self->pending, &self->user->lines);
    pending_samples_release(runtime->pending_samples, &self->pending);
    transactions_destroy(&self->transactions);
    LIST_REMOVE(self, link);
    if (runtime->idle_fiber_count == MAX_IDLE_FIBERS) {
        free_fiber(self, runtime);
        return;
    }
    /* Only a coroutine that returned can run another function. */
    if (lua_status(self->lua) == LUA_OK)
        lua_settop(self->lua, 0);
    else
        drop_coroutine(self, runtime);
    LIST_INSERT_HEAD(&runtime->idle_fibers, self, link);
    runtime->idle_fiber_count++;
}

usec_t fiber_hold(fiber_t *self, usec_t from, usec_t until)
{
    user_t *user = self->user;
    usec_t held = MAX(until - MAX(from, user->held_until), 0);
    user->held_until = MAX(user->held_until, until);
    return held;
}

void fiber_record_held(fiber_t *self, recorder_row_t *row, usec_t from, usec_t until,
                       bool timed_out)
{
    if (!timed_out && !recorder_is_slow_failure(row, until - from))
        return;
    usec_t held = fiber_hold(self, from, until);
    if (held > 0)
        recorder_record_held(row, held, false);
}

void fiber_record_interrupted(fiber_t *self, recorder_row_t *row, usec_t made_at, usec_t waited)
{
    const runtime_config_t *config = &self->user->runtime->config;
    usec_t now = loop_now(config->loop);
    recorder_record_interrupted(config->stats, row, waited);
    if (now - made_at <= DELTA_SHORTEST_HANG)
        return;
    self->was_held = true;
    usec_t held = fiber_hold(self, made_at, now);
    if (held > 0)
        recorder_record_held(row, held, true);
}

static void record_held_job(const fiber_t *self)
{
    const runtime_config_t *config = &self->user->runtime->config;
    usec_t now = loop_now(config->loop);
    transactions_record_held(self, now);
    if (self->job.kind == JOB_STEP)
        recorder_record_step(config->stats, self->user->spec.class_index, self->job.step, STEP_HELD,
                             now - self->started_at);
}

void fiber_cancel(fiber_t *self)
{
    self->was_held = false;
    if (self->wait)
        self->wait->cancel(self);
    if (self->was_held)
        record_held_job(self);
    release(self);
}

static usec_t read_wait(fiber_t *self)
{
    usec_t wait = 0;
    if (self->end != JOB_RETURNED || lua_isnoneornil(self->lua, 1) ||
        binding_to_duration(self->lua, 1, SECOND, &wait))
        return wait;
    self->end = errors_report(self, "a wait function must return seconds (0 or more), or text "
                                    "such as \"250ms\"");
    return 0;
}

static void conclude(fiber_t *self)
{
    user_t *user = self->user;
    outcome_t outcome = {.job = self->job};
    if (self->job.kind == JOB_WAIT)
        outcome.duration = read_wait(self);
    else if (self->job.kind == JOB_STEP)
        outcome.duration = loop_now(user->runtime->config.loop) - self->started_at;
    outcome.end = self->end;
    outcome.failed = self->failures > 0 || self->end == JOB_GAVE_UP;
    if (self->transactions)
        transactions_close_all(self);
    release(self);
    user_job_done(user, &outcome);
}

void fiber_abandon(fiber_t *self, job_end_t end)
{
    self->end = end;
    conclude(self);
}

static void resume(fiber_t *self, int value_count)
{
    runtime_t *runtime = self->user->runtime;
    self->wait = NULL;
    runtime->running = self;
    sandbox_enter(runtime->sandbox);
    int status = lua_resume(self->lua, value_count);
    sandbox_leave(runtime->sandbox);
    runtime->running = NULL;
    if (sandbox_out_of_memory(runtime->sandbox)) {
        errors_report_memory(self);
        runtime_halt(runtime);
        return;
    }
    if (status == LUA_YIELD && self->wait)
        return;
    if (status == LUA_YIELD && self->end == JOB_RETURNED)
        self->end = errors_report(self, "coroutine.yield works only in a coroutine of your own");
    else if (status != LUA_OK && self->end == JOB_RETURNED)
        self->end = errors_report_raised(self);
    conclude(self);
}

void fiber_start(user_t *user, const job_t *job)
{
    runtime_t *runtime = user->runtime;
    fiber_t *self = acquire(user);
    self->job = *job;
    if (job->kind == JOB_STEP)
        self->started_at = loop_now(runtime->config.loop);
    if (runtime->config.hooks.note)
        runtime_note(runtime, NOTE_HEADING, "%s%s", HEADINGS[job->kind], job->name);
    lua_rawgeti(self->lua, LUA_REGISTRYINDEX, job->function);
    lua_rawgeti(self->lua, LUA_REGISTRYINDEX, user->reference);
    resume(self, 1);
}

void fiber_wake(fiber_t *self, int value_count)
{
    if (lua_status(self->lua) == LUA_YIELD)
        resume(self, value_count);
    else
        fiber_abandon(self, errors_report(self, "a script resumed the coroutine of a user"));
}

bool fiber_ends_on_failure(const fiber_t *self)
{
    return self->user->group->on_error != ON_ERROR_CONTINUE && self->job.kind != JOB_ON_STOP;
}

fiber_t *fiber_running(lua_State *lua)
{
    fiber_t *self = binding_runtime(lua)->running;
    if (!self)
        binding_raise(lua, "this works only while a user is running");
    if (self->end != JOB_RETURNED)
        binding_raise(lua, "%s has ended", self->job.name);
    return self;
}

fiber_t *fiber_of_user(lua_State *lua)
{
    fiber_t *self = fiber_running(lua);
    if (lua_touserdata(lua, 1) == self->user)
        return self;
    if (binding_object(lua, 1, &self->user->runtime->user_type))
        binding_raise(lua, "this u belongs to another user; use the one passed to the function");
    binding_raise(lua, "call the methods of u with a colon, as in u:get(\"/\")");
}

void fiber_check_can_wait(const fiber_t *self, lua_State *lua, const char *what)
{
    if (lua != self->lua)
        binding_raise(lua, "%s cannot wait inside a coroutine of the script's own", what);
    if (!lua_isyieldable(lua))
        binding_raise(lua, "%s cannot wait inside a callback of sort, gsub or require", what);
}

int fiber_wait(fiber_t *self, const fiber_wait_t *wait)
{
    self->wait = wait;
    self->user->iteration.yielded = true;
    return lua_yield(self->lua, 0);
}

/* A yield that is never resumed passes any pcall. Where there can be none an error has to do, and
 * a script that catches it gets the same from every later call. */
int fiber_end(fiber_t *self, lua_State *lua, job_end_t end)
{
    self->end = end;
    if (lua == self->lua && lua_isyieldable(lua))
        return lua_yield(lua, 0);
    binding_raise(lua, "%s has ended", self->job.name);
}
