#include "worker/script/users/user.h"

#include <lauxlib.h>

#include "common/base/invariant.h"
#include "worker/script/users/fiber.h"
#include "worker/script/users/shared.h"
#include "worker/script/users/steps.h"

#define MIN_ON_STOP (5 * SECOND)
#define FIRST_BACK_OFF (2 * MILLISECOND)
#define MAX_BACK_OFF (100 * MILLISECOND)
#define MEMORY_ALLOWANCE (INT64_C(16) << 10)
/* A reply, its body as a string, and what is decoded from that. */
#define REPLY_COPIES 4

static usec_t now(const user_t *self)
{
    return loop_now(self->runtime->config.loop);
}

static void wake_at(user_t *self, usec_t at)
{
    loop_timer_start(self->runtime->config.loop, &self->timer, at);
}

static void stop_timer(user_t *self)
{
    loop_timer_stop(self->runtime->config.loop, &self->timer);
}

static void set_state(user_t *self, user_state_t state)
{
    static const unsigned comes_from[] = {
        [USER_STARTING] = 1 << USER_NEW,
        [USER_IDLE] = 1 << USER_STARTING | 1 << USER_WAITING,
        [USER_ITERATING] = 1 << USER_IDLE,
        [USER_WAITING] = 1 << USER_ITERATING,
        [USER_STOPPING] =
            1 << USER_STARTING | 1 << USER_IDLE | 1 << USER_ITERATING | 1 << USER_WAITING,
        [USER_ENDED] = ~0U,
    };
    INVARIANT(comes_from[state] & 1U << self->state);
    /* No job outlives the state that it was started in. */
    INVARIANT(LIST_EMPTY(&self->fibers) && !self->steps);
    self->state = state;
}

void user_note_own_failure(user_t *self, const char *message)
{
    if (!self->iteration.own_failure)
        self->iteration.own_failure = g_strdup(message);
}

static void count_iteration(user_t *self, iteration_end_t end)
{
    recorder_t *stats = self->runtime->config.stats;
    g_autofree char *own_failure = g_steal_pointer(&self->iteration.own_failure);
    recorder_count_iterations(stats, self->spec.group, end, 1);
    if (own_failure || self->iteration.request_failed || self->iteration.raised)
        recorder_count_iterations(stats, self->spec.group, ITERATION_FAILED, 1);
    if (own_failure && !self->iteration.request_failed)
        recorder_record_incident(stats, INCIDENT_ITERATION, self->spec.group, view_of(""),
                                 view_of(own_failure));
    if (!TAILQ_EMPTY(&self->lines))
        pending_samples_age_lines(self->runtime->pending_samples, &self->lines);
}

user_name_t user_name(const user_t *self)
{
    user_name_t name;
    g_snprintf(name.text, sizeof name.text, "%.100s %u-%u", self->group->name, self->group->number,
               self->spec.number);
    return name;
}

http_session_t *user_session(user_t *self)
{
    if (!self->session)
        self->session =
            http_session_new(self->runtime->classes[self->spec.class_index].client, self->spec.id);
    return self->session;
}

void user_allow_reply(user_t *self, size_t size)
{
    if (size <= self->largest_reply)
        return;
    sandbox_allow_memory(self->runtime->sandbox,
                         REPLY_COPIES * (int64_t)(size - self->largest_reply));
    self->largest_reply = size;
}

/* An iteration that is under way is counted as `end`. */
static void cut_off(user_t *self, iteration_end_t end)
{
    while (!LIST_EMPTY(&self->fibers))
        fiber_cancel(LIST_FIRST(&self->fibers));
    if (self->state == USER_ITERATING)
        count_iteration(self, end);
    steps_destroy(&self->steps);
}

static void close_all(user_t *self)
{
    for (closable_t *first; (first = LIST_FIRST(&self->closables));)
        first->close(first);
}

void user_discard(user_t *self)
{
    runtime_t *runtime = self->runtime;
    cut_off(self, ITERATION_INTERRUPTED);
    close_all(self);
    stop_timer(self);
    set_state(self, USER_ENDED);
    pending_samples_release(runtime->pending_samples, &self->lines);
    if (self->session)
        http_session_destroy(&self->session);
    LIST_REMOVE(self, link);
    sandbox_allow_memory(runtime->sandbox,
                         -MEMORY_ALLOWANCE - REPLY_COPIES * (int64_t)self->largest_reply);
    luaL_unref(runtime->lua, LUA_REGISTRYINDEX, self->reference);
}

static void finish(user_t *self)
{
    runtime_t *runtime = self->runtime;
    user_spec_t spec = self->spec;
    user_end_t how = self->used_up_rows ? USER_OUT_OF_ROWS
                     : self->lost       ? USER_FAILED
                     : self->retiring   ? USER_RETIRED
                                        : USER_STOPPED;
    user_discard(self);
    if (LIST_EMPTY(&runtime->users))
        shared_review(runtime->shared);
    runtime_deliver_stop(runtime);
    runtime->config.hooks.ended(spec.owner, spec.iterations, how);
}

static void leave(user_t *self)
{
    set_state(self, USER_STOPPING);
    self->iteration.lateness = -1;
    if (self->class->on_stop == PLAN_NO_FUNCTION) {
        finish(self);
        return;
    }
    wake_at(self, now(self) + MAX(self->runtime->config.settings->stop_timeout, MIN_ON_STOP));
    fiber_start(self, &(job_t){JOB_ON_STOP, self->class->on_stop, "on_stop", 0});
}

static bool must_leave(user_t *self)
{
    if (self->group->loops > 0 && self->spec.iterations >= self->group->loops)
        self->retiring = true;
    return self->stopping || self->retiring;
}

static void ask_next(user_t *self)
{
    if (must_leave(self)) {
        leave(self);
        return;
    }
    set_state(self, USER_IDLE);
    user_next_t next = self->runtime->config.hooks.next(self->spec.owner);
    if (next == NEXT_ITERATE)
        user_iterate(self, NEVER);
    else if (next == NEXT_END && self->state == USER_IDLE)
        leave(self);
}

static const plan_task_t *draw_task(const user_t *self)
{
    const double *sums = self->runtime->classes[self->spec.class_index].weight_sums;
    size_t low = 0, high = self->class->task_count - 1;
    double drawn = high > 0 ? rng_uniform(&self->runtime->rng) * sums[high] : 0;
    while (low < high) {
        size_t middle = (low + high) / 2;
        if (drawn < sums[middle])
            high = middle;
        else
            low = middle + 1;
    }
    return &self->class->tasks[low];
}

void user_iterate(user_t *self, usec_t due)
{
    if (self->state != USER_IDLE || self->stopping)
        return;
    set_state(self, USER_ITERATING);
    self->spec.iterations++;
    memset(&self->iteration, 0, sizeof self->iteration);
    self->iteration.lateness = -1;
    if (due != NEVER) {
        /* The arrival that a user was started for waited for its on_start, as no real one would. */
        usec_t lateness = now(self) - due - self->on_start_time;
        self->iteration.lateness = MAX(lateness, 0);
        recorder_record_lateness(self->runtime->config.stats, self->spec.group,
                                 self->iteration.lateness);
    }
    self->on_start_time = 0;
    if (self->class->wait.kind == WAIT_PACING)
        self->iteration.started_at = now(self);
    if (!self->group->same_user && self->session) {
        close_all(self);
        http_session_reset(self->session);
    }
    if (self->class->task_count == 0) {
        steps_begin(self);
        return;
    }
    const plan_task_t *task = draw_task(self);
    fiber_start(self, &(job_t){JOB_TASK, task->run, task->name, 0});
}

/* Even with no wait, an iteration that never yielded gives the loop a turn. */
static void rest(user_t *self, usec_t wait)
{
    usec_t longer = CLAMP(2 * self->back_off, FIRST_BACK_OFF, MAX_BACK_OFF);
    self->back_off = self->iteration.raised ? longer : 0;
    wait = MAX(wait, self->back_off);
    if (self->stopping || self->retiring || (wait == 0 && self->iteration.yielded))
        ask_next(self);
    else
        wake_at(self, now(self) + wait);
}

static usec_t draw_wait(const user_t *self)
{
    const plan_wait_t *wait = &self->class->wait;
    if (wait->kind == WAIT_NONE)
        return 0;
    if (wait->kind == WAIT_PACING)
        return self->iteration.started_at + wait->min - now(self);
    return wait->min + (usec_t)(rng_uniform(&self->runtime->rng) * (double)(wait->max - wait->min));
}

void user_iteration_done(user_t *self)
{
    /* One that found no row and sent nothing never really took place. */
    if (self->iteration.sent || !self->iteration.out_of_rows || self->iteration.own_failure)
        count_iteration(self, ITERATION_COMPLETED);
    set_state(self, USER_WAITING);
    if (must_leave(self) || self->iteration.lateness >= 0)
        ask_next(self);
    else if (self->group->open)
        rest(self, 0);
    else if (self->class->wait.kind == WAIT_FUNCTION)
        fiber_start(self, &(job_t){JOB_WAIT, self->class->wait.function, "wait", 0});
    else
        rest(self, draw_wait(self));
}

static void apply_on_error(user_t *self, const job_t *job)
{
    plan_on_error_t action = self->group->on_error;
    if (action == ON_ERROR_CONTINUE)
        return;
    self->iteration.skip = MAX(self->iteration.skip, SKIP_ORDINARY_STEPS);
    self->retiring |= action != ON_ERROR_NEXT_ITERATION;
    self->lost |= action == ON_ERROR_STOP_USER;
    if (action == ON_ERROR_STOP_TEST || action == ON_ERROR_STOP_TEST_NOW)
        runtime_ask_stop(self->runtime, action == ON_ERROR_STOP_TEST_NOW,
                         "%s of class %s failed, and on_error of group %s stops the test",
                         job->name, self->class->name, self->group->name);
}

static void take_in(user_t *self, const outcome_t *outcome)
{
    self->iteration.raised |= outcome->end == JOB_RAISED;
    self->iteration.out_of_rows |= outcome->end == JOB_OUT_OF_ROWS;
    self->had_failure |= outcome->end == JOB_GAVE_UP;
    if (outcome->failed && outcome->job.kind != JOB_ON_STOP)
        apply_on_error(self, &outcome->job);
    if (outcome->end == JOB_STOPPED || outcome->end == JOB_OUT_OF_ROWS) {
        self->iteration.skip = SKIP_ALL_STEPS;
        self->retiring = true;
    }
    if (outcome->job.kind == JOB_ON_START) {
        self->on_start_time = now(self) - self->on_start_time;
        self->retiring |= outcome->end != JOB_RETURNED;
        self->lost |= outcome->end == JOB_GAVE_UP || outcome->end == JOB_RAISED;
    }
    shared_job_done(self->runtime->shared, self->had_failure);
}

static void abort_as(user_t *self, iteration_end_t end)
{
    cut_off(self, end);
    set_state(self, USER_ENDED);
    wake_at(self, now(self));
}

static void abort_after_failure(user_t *self, const outcome_t *outcome)
{
    if (outcome->job.kind == JOB_STEP)
        steps_record(self, outcome);
    abort_as(self, ITERATION_COMPLETED);
}

void user_job_done(user_t *self, const outcome_t *outcome)
{
    static const user_state_t runs_in[] = {
        [JOB_ON_START] = USER_STARTING, [JOB_TASK] = USER_ITERATING,   [JOB_STEP] = USER_ITERATING,
        [JOB_WAIT] = USER_WAITING,      [JOB_ON_STOP] = USER_STOPPING,
    };
    INVARIANT(self->state == runs_in[outcome->job.kind]);
    take_in(self, outcome);
    if (outcome->job.kind == JOB_ON_STOP)
        finish(self);
    else if (outcome->failed && self->group->on_error == ON_ERROR_STOP_TEST_NOW)
        abort_after_failure(self, outcome);
    else if (outcome->job.kind == JOB_TASK)
        user_iteration_done(self);
    else if (outcome->job.kind == JOB_STEP)
        steps_done(self, outcome);
    else if (outcome->job.kind == JOB_WAIT)
        rest(self, outcome->duration);
    else
        ask_next(self);
}

static void begin(user_t *self)
{
    set_state(self, USER_STARTING);
    if (self->class->on_start == PLAN_NO_FUNCTION) {
        ask_next(self);
        return;
    }
    self->on_start_time = now(self);
    fiber_start(self, &(job_t){JOB_ON_START, self->class->on_start, "on_start", 0});
}

static void on_timer(loop_timer_t *timer)
{
    user_t *self = LOOP_OWNER(timer, user_t, timer);
    if (self->state == USER_NEW && !self->stopping && !self->runtime->halted) {
        begin(self);
    } else if (self->state == USER_NEW || self->state >= USER_STOPPING) {
        finish(self);
    } else {
        /* What the rest of the job would have stored is missing for on_stop. */
        self->had_failure |= self->state == USER_STARTING || self->state == USER_ITERATING;
        cut_off(self, ITERATION_INTERRUPTED);
        ask_next(self);
    }
}

user_t *user_start(runtime_t *runtime, const user_spec_t *spec)
{
    lua_State *lua = runtime->lua;
    sandbox_allow_memory(runtime->sandbox, MEMORY_ALLOWANCE);
    user_t *self = lua_newuserdata(lua, sizeof *self);
    lua_rawgeti(lua, LUA_REGISTRYINDEX, runtime->user_type.reference);
    lua_setmetatable(lua, -2);
    *self = (user_t){
        .runtime = runtime,
        .spec = *spec,
        .class = &runtime->plan->classes[spec->class_index],
        .group = &runtime->plan->groups[spec->group],
        .timer.fire = on_timer,
        .told_to_stop_at = NEVER,
        .deadline = NEVER,
        .iteration.lateness = -1,
    };
    TAILQ_INIT(&self->lines);
    self->reference = luaL_ref(lua, LUA_REGISTRYINDEX);
    LIST_INSERT_HEAD(&runtime->users, self, link);
    shared_set_writable(runtime->shared, self->group->phase == PHASE_SETUP);
    wake_at(self, now(self));
    return self;
}

/* A wait function may send requests too, and those deserve their replies. */
static bool is_at_rest(const user_t *self)
{
    const fiber_t *fiber = LIST_FIRST(&self->fibers);
    bool sending = fiber && fiber->wait && fiber->wait->sends;
    return self->state == USER_IDLE || (self->state == USER_WAITING && !sending);
}

void user_stop(user_t *self, usec_t deadline)
{
    self->stopping = true;
    self->told_to_stop_at = MIN(self->told_to_stop_at, now(self));
    if (is_at_rest(self)) {
        wake_at(self, now(self));
    } else if (self->state != USER_NEW && self->state < USER_STOPPING) {
        self->deadline = MIN(self->deadline, deadline);
        wake_at(self, self->deadline);
    }
}

void user_abort(user_t *self)
{
    abort_as(self, ITERATION_INTERRUPTED);
}
