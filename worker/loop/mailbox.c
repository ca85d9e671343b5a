#include "worker/loop/mailbox.h"

#include <errno.h>
#include <sys/eventfd.h>
#include <unistd.h>

struct mailbox {
    GMutex lock;
    GQueue messages;
    int event_fd;
    bool signalled;
};

mailbox_t *mailbox_new(void)
{
    mailbox_t *self = g_new0(mailbox_t, 1);
    g_mutex_init(&self->lock);
    self->event_fd = eventfd(0, EFD_CLOEXEC | EFD_NONBLOCK);
    if (self->event_fd < 0)
        g_error("cannot make an eventfd: %s", g_strerror(errno));
    return self;
}

void mailbox_destroy(mailbox_t **self)
{
    if (!*self)
        return;
    g_queue_clear_full(&(*self)->messages, message_free);
    g_mutex_clear(&(*self)->lock);
    close((*self)->event_fd);
    g_clear_pointer(self, g_free);
}

static void post(void *context, message_t *message)
{
    mailbox_t *self = context;
    g_mutex_lock(&self->lock);
    g_queue_push_tail(&self->messages, message);
    if (!self->signalled)
        eventfd_write(self->event_fd, 1);
    self->signalled = true;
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
    if (!message && self->signalled) {
        eventfd_t signals;
        eventfd_read(self->event_fd, &signals);
        self->signalled = false;
    }
    g_mutex_unlock(&self->lock);
    return message;
}

int mailbox_descriptor(const mailbox_t *self)
{
    return self->event_fd;
}
