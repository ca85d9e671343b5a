#include "common/io/background.h"

#include <sys/eventfd.h>
#include <unistd.h>

#include "common/io/thread.h"

typedef struct {
    background_fn *work, *done; /* an entry without them ends the thread */
    void *job;
} entry_t;

struct background {
    GThread *thread;
    GAsyncQueue *waiting, *finished;
    int wake_up;
    int uncollected;
};

static void *work_in_order(void *context)
{
    background_t *self = context;
    for (entry_t *entry; (entry = g_async_queue_pop(self->waiting))->work;) {
        entry->work(entry->job);
        g_async_queue_push(self->finished, entry);
        eventfd_write(self->wake_up, 1);
    }
    return NULL;
}

background_t *background_new(void)
{
    background_t *self = g_new(background_t, 1);
    *self = (background_t){.waiting = g_async_queue_new(),
                           .finished = g_async_queue_new(),
                           .wake_up = eventfd(0, EFD_CLOEXEC | EFD_NONBLOCK)};
    self->thread = thread_start("background", work_in_order, self);
    return self;
}

static void collect(background_t *self, entry_t *entry)
{
    self->uncollected--;
    entry->done(entry->job);
    g_free(entry);
}

void background_destroy(background_t **self)
{
    background_t *background = *self;
    if (!background)
        return;
    /* Collecting a job may start another. */
    while (!background_is_idle(background))
        collect(background, g_async_queue_pop(background->finished));
    entry_t last = {0};
    g_async_queue_push(background->waiting, &last);
    g_thread_join(background->thread);
    g_async_queue_unref(background->waiting);
    g_async_queue_unref(background->finished);
    close(background->wake_up);
    g_clear_pointer(self, g_free);
}

void background_run(background_t *self, background_fn *work, background_fn *done, void *job)
{
    if (!self) {
        work(job);
        done(job);
        return;
    }
    self->uncollected++;
    g_async_queue_push(self->waiting, g_memdup2(&(entry_t){work, done, job}, sizeof(entry_t)));
}

int background_descriptor(const background_t *self)
{
    return self->wake_up;
}

void background_collect(background_t *self)
{
    eventfd_read(self->wake_up, &(eventfd_t){0});
    for (entry_t *entry; (entry = g_async_queue_try_pop(self->finished));)
        collect(self, entry);
}

bool background_is_idle(const background_t *self)
{
    return self->uncollected == 0;
}
