#include "worker/loop/mailbox.h"

#include <errno.h>
#include <sys/eventfd.h>
#include <unistd.h>

struct mailbox {
    GMutex lock;
    GQueue messages;
    int bell;
    bool ringing;
};

mailbox_t *mailbox_new(void)
{
    mailbox_t *self = g_new0(mailbox_t, 1);
    g_mutex_init(&self->lock);
    self->bell = eventfd(0, EFD_CLOEXEC | EFD_NONBLOCK);
    if (self->bell < 0)
        g_error("cannot make an eventfd: %s", g_strerror(errno));
    return self;
}

void mailbox_destroy(mailbox_t **self)
{
    if (!*self)
        return;
    g_queue_clear_full(&(*self)->messages, message_free);
    g_mutex_clear(&(*self)->lock);
    close((*self)->bell);
    g_clear_pointer(self, g_free);
}

static void post(void *context, message_t *message)
{
    mailbox_t *self = context;
    g_mutex_lock(&self->lock);
    g_queue_push_tail(&self->messages, message);
    if (!self->ringing)
        eventfd_write(self->bell, 1);
    self->ringing = true;
    g_mutex_unlock(&self->lock);
}

message_sink_t mailbox_sink(mailbox_t *self)
{
    return (message_sink_t){post, self};
}

message_t *mailbox_take(mailbox_t *self)
{
    g_mutex_lock(&self->lock);
    message_t *message = g_queue_pop_head(&self->messages);
    if (!message && self->ringing) {
        eventfd_t rings;
        eventfd_read(self->bell, &rings);
        self->ringing = false;
    }
    g_mutex_unlock(&self->lock);
    return message;
}

int mailbox_descriptor(const mailbox_t *self)
{
    return self->bell;
}
