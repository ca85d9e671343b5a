#include "worker/script/users/state.h"

#include "worker/script/users/user.h"

void runtime_deliver_stop(runtime_t *self)
{
    g_autofree char *reason = g_steal_pointer(&self->stop.reason);
    if (reason)
        self->config.hooks.stop_test(self->config.hooks.context, self->stop.request, reason);
}

static void on_stop_timer(loop_timer_t *timer)
{
    runtime_deliver_stop(LOOP_OWNER(timer, runtime_t, stop.timer));
}

void runtime_request_stop(runtime_t *self, stop_request_t request, const char *reason)
{
    if (self->stop.reason && self->stop.request >= request)
        return;
    g_free(self->stop.reason);
    self->stop.reason = g_strdup(reason);
    self->stop.request = request;
    self->stop.timer.fire = on_stop_timer;
    loop_timer_start(self->config.loop, &self->stop.timer, loop_now(self->config.loop));
}

void runtime_ask_stop(runtime_t *self, bool at_once, const char *format, ...)
{
    va_list arguments;
    va_start(arguments, format);
    g_autofree char *reason = g_strdup_vprintf(format, arguments);
    va_end(arguments);
    runtime_request_stop(self, at_once ? STOP_FOR_ERROR_AT_ONCE : STOP_FOR_ERROR, reason);
}

void runtime_halt(runtime_t *self)
{
    self->halted = true;
    runtime_ask_stop(self, true, "the script ran out of memory");
    for (user_t *user = LIST_FIRST(&self->users); user; user = LIST_NEXT(user, link))
        user_abort(user);
}

void runtime_note(runtime_t *self, note_kind_t kind, const char *format, ...)
{
    if (!self->config.hooks.note)
        return;
    va_list arguments;
    va_start(arguments, format);
    g_autofree char *text = g_strdup_vprintf(format, arguments);
    va_end(arguments);
    self->config.hooks.note(self->config.hooks.context, kind, text);
}
