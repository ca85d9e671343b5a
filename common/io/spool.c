#include "common/io/spool.h"

#include <errno.h>
#include <limits.h>
#include <poll.h>
#include <sys/stat.h>
#include <unistd.h>

#include "common/io/thread.h"

enum { FILE_PIECE = 1 << 20 };

/* The thread holds a reference, since it may be stuck when its owner has gone. */
struct spool {
    spool_open_fn *open_path;
    char *path;
    GMutex lock;
    GCond changed;
    GByteArray *queued;
    size_t backlog;
    usec_t moved_at;
    int failure;
    bool abandoned;
};

static void clear(void *pointer)
{
    spool_t *self = pointer;
    g_free(self->path);
    g_byte_array_unref(self->queued);
    g_cond_clear(&self->changed);
    g_mutex_clear(&self->lock);
}

/* NULL once the spool is abandoned. */
static GByteArray *take_queued(spool_t *self)
{
    G_GNUC_UNUSED g_autoptr(GMutexLocker) locker = g_mutex_locker_new(&self->lock);
    while (self->queued->len == 0 && !self->abandoned)
        g_cond_wait(&self->changed, &self->lock);
    if (self->abandoned)
        return NULL;
    GByteArray *taken = self->queued;
    self->queued = g_byte_array_new();
    return taken;
}

static void note_progress(spool_t *self, size_t count, int failure)
{
    G_GNUC_UNUSED g_autoptr(GMutexLocker) locker = g_mutex_locker_new(&self->lock);
    self->backlog -= count;
    self->moved_at = clock_now();
    self->failure = failure;
    if (self->backlog == 0)
        g_cond_broadcast(&self->changed);
}

/* Whole lines where it can, so that processes which share a pipe do not mix theirs. */
static size_t piece_of(const guint8 *bytes, size_t length, size_t most)
{
    const guint8 *end = length > most ? memrchr(bytes, '\n', most) : NULL;
    return end ? (size_t)(end + 1 - bytes) : MIN(length, most);
}

static void *write_queued(void *context)
{
    spool_t *self = context;
    int descriptor = self->open_path(self->path);
    int failure = descriptor < 0 ? errno : 0;
    struct stat status;
    size_t most =
        fstat(descriptor, &status) == 0 && S_ISREG(status.st_mode) ? FILE_PIECE : PIPE_BUF;
    for (GByteArray *bytes; (bytes = take_queued(self)); g_byte_array_unref(bytes)) {
        for (size_t done = 0, count; done < bytes->len; done += count) {
            const guint8 *rest = bytes->data + done;
            ssize_t written =
                failure ? 0 : write(descriptor, rest, piece_of(rest, bytes->len - done, most));
            /* Another program may have made a shared terminal or pipe non-blocking. */
            if (written < 0 && (errno == EAGAIN || errno == EINTR))
                poll(&(struct pollfd){descriptor, POLLOUT, 0}, 1, -1);
            else if (written < 0)
                failure = errno;
            count = failure ? bytes->len - done : (size_t)MAX(written, 0);
            note_progress(self, count, failure);
        }
    }
    if (descriptor >= 0)
        close(descriptor);
    g_atomic_rc_box_release_full(self, clear);
    return NULL;
}

spool_t *spool_new(spool_open_fn *open_path, const char *path)
{
    spool_t *self = g_atomic_rc_box_new0(spool_t);
    self->open_path = open_path;
    self->path = g_strdup(path);
    self->queued = g_byte_array_new();
    g_mutex_init(&self->lock);
    g_cond_init(&self->changed);
    g_thread_unref(thread_start("spool", write_queued, g_atomic_rc_box_acquire(self)));
    return self;
}

void spool_destroy(spool_t **self)
{
    spool_t *spool = g_steal_pointer(self);
    if (!spool)
        return;
    g_mutex_lock(&spool->lock);
    spool->abandoned = true;
    g_cond_broadcast(&spool->changed);
    g_mutex_unlock(&spool->lock);
    g_atomic_rc_box_release_full(spool, clear);
}

void spool_write(spool_t *self, view_t bytes)
{
    G_GNUC_UNUSED g_autoptr(GMutexLocker) locker = g_mutex_locker_new(&self->lock);
    if (self->backlog == 0)
        self->moved_at = clock_now();
    self->backlog += bytes.length;
    g_byte_array_append(self->queued, (const guint8 *)bytes.data, (guint)bytes.length);
    g_cond_broadcast(&self->changed);
}

size_t spool_backlog(spool_t *self)
{
    G_GNUC_UNUSED g_autoptr(GMutexLocker) locker = g_mutex_locker_new(&self->lock);
    return self->backlog;
}

int spool_failure(spool_t *self)
{
    G_GNUC_UNUSED g_autoptr(GMutexLocker) locker = g_mutex_locker_new(&self->lock);
    return self->failure;
}

usec_t spool_stalled_for(spool_t *self)
{
    G_GNUC_UNUSED g_autoptr(GMutexLocker) locker = g_mutex_locker_new(&self->lock);
    return self->backlog > 0 ? clock_now() - self->moved_at : 0;
}

bool spool_wait(spool_t *self, usec_t limit)
{
    G_GNUC_UNUSED g_autoptr(GMutexLocker) locker = g_mutex_locker_new(&self->lock);
    gint64 until = g_get_monotonic_time() + limit;
    while (self->backlog > 0 && g_cond_wait_until(&self->changed, &self->lock, until))
        continue;
    return self->backlog == 0;
}
