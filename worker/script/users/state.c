#include "worker/script/users/state.h"

#include "worker/script/users/user.h"

void runtime_deliver_stop(runtime_t *self)
{
    g_autofree char *reason = g_steal_pointer(&self->stop.reason);
    if (reason)
        self->config.hooks.stop_test(self->config.hooks.context, self->stop.at_once, reason);
}

static void on_stop_timer(loop_timer_t *timer)
{
    runtime_deliver_stop(LOOP_OWNER(timer, runtime_t, stop.timer));
}

void runtime_ask_stop(runtime_t *self, bool at_once, const char *format, ...)
{
    if (self->stop.reason && (self->stop.at_once || !at_once))
        return;
    va_list arguments;
    va_start(arguments, format);
    g_free(self->stop.reason);
    self->stop.reason = g_strdup_vprintf(format, arguments);
    va_end(arguments);
    self->stop.at_once = at_once;
    self->stop.timer.fire = on_stop_timer;
    loop_timer_start(self->config.loop, &self->stop.timer, loop_now(self->config.loop));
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
